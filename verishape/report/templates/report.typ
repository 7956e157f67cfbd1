// The report arrives as JSON, and Typst shows a string as it is, so users' text is never read as markup.
#let report = json("report.json")
#let (ink, quiet, rule, wash) = ("#1c2430", "#5a6575", "#dde2e9", "#f5f7f9").map(rgb)
#let tones = (good: "#12665a", bad: "#a8271b", warn: "#805300", neutral: "#465365")
#let tints = (good: "#e5f3ef", bad: "#fcecea", warn: "#fdf3dc", neutral: "#edf0f4")
#let tone(name) = rgb(tones.at(name))
#let tint(name) = rgb(tints.at(name))
#let mono(body) = text(font: "DejaVu Sans Mono", size: 0.78em, body)

#set document(title: report.title, author: "verishape", date: none)
#set text(font: ("Libertinus Serif", "DejaVu Sans Mono"), size: 10.5pt, fill: ink, lang: "en", ligatures: false)
#set par(leading: 0.55em, spacing: 0.85em)
#set page(paper: "a4", margin: (x: 20mm, top: 20mm, bottom: 24mm), footer: context {
  set text(size: 8pt, fill: quiet)
  grid(columns: (1fr, auto), gutter: 2em, report.footer, counter(page).display("1 of 1", both: true))
})
#show heading.where(level: 1): it => block(
  above: 2em, below: 0.9em, width: 100%, sticky: true, stroke: (bottom: 0.8pt + ink), inset: (bottom: 0.4em),
  text(size: 15pt, it),
)
#show heading.where(level: 2): set block(above: 1.4em, below: 0.75em)
#show heading.where(level: 2): set text(size: 11.5pt)

#let pieces(word) = word.matches(regex("[^_]+_*|_+")).map(part => part.text.clusters().chunks(14).map(array.join)).flatten()
// A long name has no space to break at, and would run out of its column. And != must not break in two.
#let breakable(words) = words.split(" ").map(word => {
  if word.len() > 32 { pieces(word).map(box).join() }
  else if word == "!=" { box(word) } else { word }
}).join(" ")

#let span(part) = {
  let body = breakable(part.text)
  let shown = if part.style == "plain" { body
  } else if part.style == "strong" { strong(body)
  } else if part.style == "code" { mono(body)
  } else if part.style == "quiet" { text(fill: quiet, body)
  } else {
    box(fill: tint(part.style), radius: 2pt, inset: (x: 3.5pt), outset: (y: 2.5pt),
      text(size: 9pt, weight: "bold", fill: tone(part.style), part.text))
  }
  if part.link in report.anchors { link(label(part.link), shown) } else { shown }
}
#let words(line) = line.map(span).join()

#let rows(it) = {
  set text(size: 9.5pt)
  let titled = it.columns.any(column => column.title != "")
  let titles = it.columns.map(column => text(size: 8.5pt, weight: "bold", fill: quiet, breakable(column.title)))
  table(
    columns: it.columns.map(column => if column.share == 0 { auto } else { column.share * 1fr }),
    align: (x, y) => (if it.columns.at(x).numeric { right } else { left }) + if titled and y == 0 { bottom } else { top },
    inset: (x, _) => (left: 0pt, right: if x + 1 == it.columns.len() { 0pt } else { 9pt }, y: 4pt),
    stroke: (_, y) => (bottom: 0.5pt + if titled and y == 0 { quiet } else { rule }),
    ..if titled { (table.header(..titles),) },
    ..it.rows.map(row => row.map(cell => table.cell(breakable: cell.map(s => s.text.len()).sum(default: 0) > 400, words(cell)))).flatten(),
  )
}

#let banner(it) = block(
  width: 100%, fill: tint(it.tone), stroke: (left: 3.5pt + tone(it.tone)), inset: 12pt,
  grid(
    columns: (1fr, ..it.tiles.map(_ => auto)), column-gutter: 5pt, align: horizon,
    pad(right: 8pt, { par(text(size: 18pt, weight: "bold", fill: tone(it.tone), it.title)); par(it.text) }),
    ..it.tiles.map(tile => block(fill: white, radius: 2pt, inset: 7pt, align(center, {
      text(size: 16pt, weight: "bold", fill: tone(tile.tone), tile.figure)
      linebreak()
      text(size: 9pt, fill: quiet, tile.label)
    }))),
  ),
)

#let picture(it) = block(breakable: false, width: 100%, above: 0.9em, below: 0.9em, {
  let drawn = image(it.png, alt: it.caption, width: 100%)
  let caption = text(size: 9pt, fill: quiet, breakable(it.caption))
  if it.wide { drawn; caption } else { grid(columns: (55%, 1fr), gutter: 1.2em, drawn, pad(top: 1.6em, caption)) }
})

#let lay-out(blocks) = for (index, it) in blocks.enumerate() {
  let leads-in = index + 1 < blocks.len() and blocks.at(index + 1).kind in ("table", "bullets", "command")
  if it.kind == "heading" { heading(level: 2, outlined: false, bookmarked: true, words(it.line)) }
  if it.kind == "paragraph" { block(sticky: leads-in, par(words(it.line))) }
  if it.kind == "bullets" {
    let items = it.items.map(item => (item.line, ..item.notes).map(words).join(linebreak()))
    let listed = if it.first_number == none { list } else { enum.with(start: it.first_number) }
    listed(..items, spacing: 0.7em, tight: false)
  }
  if it.kind == "command" { block(width: 100%, fill: wash, radius: 2pt, inset: 7pt, mono(breakable(it.text))) }
  if it.kind == "table" { context block(breakable: measure(rows(it), width: 140mm).height > 5cm, rows(it)) }
  if it.kind == "gallery" { it.pictures.map(picture).join() }
  if it.kind == "banner" { banner(it) }
  if it.kind == "details" {
    let cells = it.details.map(detail => (text(fill: quiet, detail.label), lay-out(detail.blocks)))
    grid(columns: (7.2em, 1fr), column-gutter: 0.6em, row-gutter: 0.85em, ..cells.flatten())
  }
  if it.kind == "cards" {
    for card in it.cards {
      let title = block(sticky: true, text(size: 11.5pt)[#strong(breakable(card.name)) #span(card.badge)])
      let body = [#title #label(card.anchor) #block(sticky: true, breakable(card.text)) #lay-out(card.blocks)]
      let frame = (left: 2.5pt + tone(card.tone), rest: 0.5pt + rule)
      context block(
        width: 100%, above: 1.1em, inset: 9pt, stroke: frame, breakable: measure(body, width: 163mm).height > 13cm, body,
      )
    }
  }
}

#text(size: 8.5pt, weight: "bold", tracking: 0.09em, fill: quiet)[VERISHAPE AUDIT REPORT]
#block(above: 0.9em, below: 0.9em, text(size: 22pt, weight: "bold", breakable(report.title)))
#block(below: 1.3em, text(fill: quiet, breakable(report.subtitle)))
#lay-out(report.opening)
#block(breakable: false, above: 1.4em)[
  #heading(level: 2, outlined: false)[Contents]
  #outline(title: none, depth: 1)
  #metadata(none) <end-of-contents>
]

#set heading(numbering: (..numbers) => if numbers.pos().len() == 1 { numbering("1", ..numbers) })
#show heading.where(level: 2): it => block(sticky: true, it.body)
#context if locate(<end-of-contents>).page() == 1 { pagebreak() }
#for section in report.sections [
  #heading(section.title) #label(section.anchor)
  #lay-out(section.blocks)
]

#block(breakable: false, above: 2.4em)[
  = Sign-off
  #lay-out(report.sign_off)
  #let tick(words) = [#box(square(size: 8pt, stroke: 0.6pt + ink)) #h(3pt) #words #h(2em)]
  #v(0.4em)
  #tick[Accepted] #tick[Accepted with the conditions below] #tick[Not accepted]
  #table(
    columns: (auto, 3fr, 2fr, 1.6fr, 3fr), rows: (auto, 12mm, 12mm, 12mm, 24mm), stroke: 0.5pt + quiet, align: horizon,
    table.header([], [Name], [Role], [Date], [Signature]),
    ..("Prepared by", "Reviewed by", "Approved by").map(who => (who, [], [], [], [])).flatten(),
    [Conditions], table.cell(colspan: 4)[],
  )
]
