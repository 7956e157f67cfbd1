site_name: verishape
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
nav:
  - index.md
  - tutorial.md
  - How-to:
      - how-to/verifying.md
      - how-to/importing.md
      - how-to/credit-model.md
      - how-to/training.md
      - how-to/enforcing.md
      - how-to/repair.md
      - how-to/diff.md
      - how-to/coverage.md
      - how-to/envelope.md
      - how-to/testing.md
      - how-to/audit.md
      - how-to/checking.md
      - how-to/ci.md
      - how-to/exporting.md
  - Reference:
      - reference/spec.md
      - reference/tables.md
      - reference/model-file.md
      - reference/imports.md
      - reference/export.md
      - reference/python.md
      - glossary.md
  - Explanation:
      - explanation/soundness.md
      - explanation/imports.md
      - explanation/shapes.md
      - explanation/local-ensemble.md
      - explanation/acas-xu.md
      - explanation/repair.md
      - explanation/exported-code.md
      - explanation/benchmarks.md
  - contributing.md
