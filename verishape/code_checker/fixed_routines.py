"""The definitions whose text is fixed, because `lemmas` speaks of that text and of no other.

Each is known by a digest of its tokens, so comments and layout are free. Whoever changes one of them must argue its
lemma again, test it, and add the new digest here. The old digest stays, so that stored exports go on passing.
"""

import hashlib

from pycparser import c_ast

from verishape.code_checker.source import Source, own_names, require, tokens

_ORDERS = {"MODEL_BELOW": "-1", "MODEL_EQUAL": "0", "MODEL_ABOVE": "1", "MODEL_UNORDERED": "2"}

# With the type of the inputs before a digest, if the text is for that type alone.
DIGESTS: dict[str, tuple[str, ...]] = {
    "model_predict": ("66176c8c14c38bc1a0eac241e90386c6",),
    "model_score": ("b6652b02cabe99c2238e215930c699c5",),
    "model_broken_line": ("a76fae55d5541ca9c2714c995c40b737", "496bbba968c1160bdcea0efa9d09dccd"),
    "model_constants_are_doubles": ("a1dcd143a245c020ce77bdfe3aa0d598",),
    "model_view": ("float def40d0a8a03e0d7575ac7dc426ae82e", "double e71cc8a1e6c4f75281141f2e9acb6b06"),
    "model_is_infinite": ("float d259ee5e9228e1760e8d0d62831bbefa", "double 3eb6b7d04a778cef300822e7adffed3c"),
    "model_key": ("float 2151187854336afacd99c9f44f6b5629", "double 29024c162a4c26a08699e039aabe8ca8"),
    "model_low_key": ("float 942ccf5285a78197421bc1aee678373d", "double 7548221b95c85727693432b643537c89"),
    "model_is_whole": ("float e6d775dab240f06e99da6e33496c6438", "double ce39a1fad9c72f267b6fdd1a785f3277"),
    "model_big": ("8cec5217b09df350b6a8afb2c16c1255",),
    "model_exact": ("346e60d51475f0fbd8e46eb2cd618f43",),
    "model_big_prepare": ("a1da89da3320868da2db62b3e7b381e1",),
    "model_exact_prepare": ("2ddf4e971807e4bca1099ba9ac6a2341",),
    "model_big_start": ("af10665c4f3eda133fd2edf25441f3c8",),
    "model_big_push": ("7cc32efce4fa702478a19f713abb357d",),
    "model_big_finish": ("52f46433fd75226d1a04be900fdef911",),
    "model_big_limb": ("9e449f2c84f5d15ea73c521ff1c206ad",),
    "model_big_low": ("8b12d72fbbcbf8af9c27d4f2a23bb25b",),
    "model_big_top": ("ab1355dbf59c350ae338d607764bcdf1",),
    "model_big_flag": ("39e2d816d384167fe1c5c33431bf4326",),
    "model_big_copy": ("eed1d644a8ebacc1f6025c534886f72b",),
    "model_big_compare_sizes": ("1c4765ceb6ba071ca9510a96d25db3d6",),
    "model_big_add": ("88a86ea57ff11688669ac0f1935222a4",),
    "model_big_multiply": ("9efd88fd85fe2e67dd4486193ec59fd6",),
    "model_exact_set": ("486d67b52983e841a320f22ff8a14b70",),
    "model_exact_copy": ("a20fb9cf73455164767536714b71165e",),
    "model_exact_combine": ("bbf7cb1c5d25b7826eb502119003c03d",),
    "model_exact_add": ("2cf88d9eb4e9598462b35fa639602edb",),
    "model_exact_subtract": ("2247119cb1ef3b2b6b3300a7c84016a6",),
    "model_exact_multiply": ("0d06b3544f073e6098064f3ffea320b1",),
    "model_exact_divide": ("1fca82910eca09b46b274ce0b19970a9",),
    "model_exact_absolute": ("4f5d98b7efe123c4559f99368ece55d2",),
    "model_exact_or_zero": ("8e65de9e7b32c9b356e8ee43ae315db1",),
    "model_exact_order": ("58db636316aad49c710d66507abcb09a",),
    "model_exact_prefer": ("4a7c639e50a2e8a149000403026a6aee",),
    "model_exact_minimum": ("afcd60f131eba67e598f2153be34749b",),
    "model_exact_maximum": ("27e265f706c7ba689665a79785722f06",),
    "model_contest": ("b3a68f6c7de3b0dce8990654e45d780a",),
    "model_contest_start": ("34319eb310aad915f581664fd6d8bc2f",),
    "model_contest_enter": ("dc9ed53f207c472b1f220f123c672db0",),
    "model_contest_winner": ("b7691d5e5ebd47291f766afae7e7a9fc",),
    "model_range": ("c2c11fcd06f4970cf40d223016a461d7",),
    "model_below": ("ee08fdeff0b23ff063afa574ad997ff5",),
    "model_above": ("d1f4942a5a7901bdc4a54d5ac5a3d903",),
    "model_decay": ("a54f01033e87089b9bf645e49682d84c",),
    "model_decay_below": ("a0dfbdce3fccc4a6fd2869d04abb193d",),
    "model_decay_above": ("72ed104733f80abd6102de5f24b89b1f",),
    "model_tanh_below": ("198c6ef5c70adea6507a9bb29c9ba4c3",),
    "model_range_set": ("a78e9bbe547a994bb9a883758bfa554a",),
    "model_range_add": ("43563c342d4032153d68107503ea294e",),
    "model_range_tanh": ("c48c4a7408e1541344ed2083207870c2",),
    "model_add_square": ("55b958084ffeed04d28efd898cd3c9ae",),
    "model_add_gaussian": ("a1e4346d314a4507afab7e64e389ba77",),
    "model_add_triweight": ("e51e5f1661b3206eafa397af42a602b8",),
    "model_big_leading": ("91a9e6e666cf3b5df067faf99213195b",),
    "model_exact_estimate": ("0138e336ee8ec44b06542e682f452a8e",),
    "model_range_around": ("ed29f81dbb3b2e9fee50359df02b75d6",),
    "model_add_kernels": ("cb9ed0d5d4838013f2c15305a6776684",),
    "model_contest_score": ("072d8cde5c84923fbb9028eb0742168c",),
}


def digest(text: str) -> str:
    return hashlib.sha256(" ".join(tokens(text)).encode()).hexdigest()[:32]


def require_fixed_routines(source: Source, input_type: str) -> None:
    """Each fixed definition has its text. Every other is private to the file, and is used."""
    used = {
        name for definition in source.definitions.values() for name in own_names(definition.text) - {definition.name}
    }
    for name, definition in source.definitions.items():
        if name in DIGESTS:
            own = digest(definition.text)
            require({own, f"{input_type} {own}"} & {*DIGESTS[name]}, f"the fixed routine {name} has been changed")
        else:
            declaration = definition.node.decl if isinstance(definition.node, c_ast.FuncDef) else definition.node
            require(declaration.storage in (["static"], ["typedef"]), f"{name} is neither static nor a type")
            require(name in used, f"{name} is never used")
    for macro in _ORDERS.keys() & used:
        require(source.macros[macro] == _ORDERS[macro], f"{macro} must be {_ORDERS[macro]}")
