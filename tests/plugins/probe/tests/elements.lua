local t = require("support")
local ui = vireo.ui

---The rows of an element, as a route of that size draws it.
local function drawn(element, width, height)
  vireo.g.api.route.register("it", t.always(element))
  vireo.route.navigate("it")
  local rows = t.screen(width + 2, height + 1)
  rows[#rows] = nil
  for at, row in ipairs(rows) do
    rows[at] = row:sub(2)
  end
  return rows
end

t.case("text", function()
  t.equal(
    drawn(ui.text({ "a", false, { "b\nc", { fg = "#ff0000", bold = true } } }), 9, 2),
    { "ab", "c" }
  )
  t.equal(drawn(ui.text("one two three", { wrap = true }), 8, 2), { "one two", "three" })
  t.equal(drawn(ui.text("日本", { align = "right" }), 9, 1), { "     日本" })
  t.equal(drawn("\27[2J\7", 9, 1), { "^[[2J^G" })
end)

t.case("rows and columns", function()
  local spread = ui.row({ "a", ui.text("b", { grow = true }), false, "c" }, { separator = "|" })
  t.equal(drawn(spread, 9, 1), { "a|b    |c" })
  local ranked =
    ui.row({ ui.text("low", { priority = 1 }), "kept", ui.text("high", { priority = 2 }) })
  t.equal(
    { drawn(ranked, 11, 1), drawn(ranked, 9, 1), drawn(ranked, 5, 1) },
    { { "lowkepthigh" }, { "kepthigh" }, { "kept" } }
  )
  t.equal(drawn(ui.column({ "a", "b" }, { gap = 1 }), 9, 3), { "a", "", "b" })
  t.equal(drawn(ui.column({ ui.text("a", { grow = true }), "b" }), 9, 3), { "a", "", "b" })
end)

t.case("lists, borders, Markdown and cells", function()
  t.equal(drawn(ui.list({ "a", "b", "c", "d" }, { selected = 3 }), 9, 2), { "c", "d" })
  t.equal(
    drawn(ui.border("in", { title = "T" }), 9, 3),
    { "╭ T ────╮", "│ in    │", "╰───────╯" }
  )
  assert(drawn(ui.markdown("some **bold** text"), 20, 1)[1]:find("some bold text"))
  local cells = {
    { row = 1, col = 2, text = "x" },
    { row = 0, col = 7, text = "ab" },
    { row = 9, col = 0, text = "no" },
  }
  t.equal(drawn(ui.cells(cells), 9, 2), { "       ab", "  x" })
end)

t.case("no size is too small", function()
  local all = {
    ui.border(ui.markdown("# a\n- b")),
    ui.rule({ title = "t", hint = "h" }),
    ui.host_prompt(),
    ui.list({ "日本" }, { selected = 1 }),
  }
  local element = ui.column({ ui.row(all, { separator = "--" }), ui.column(all, { gap = 2 }) })
  vireo.g.api.ui.float(t.always(element), { focus = false, anchor = "bottom_right" })
  for size = 0, 12 do
    t.equal(#drawn(element, size, size), size)
  end
end)

t.case("a bad element names its fault", function()
  local loop = ui.column({})
  loop.items[1] = loop
  local long = {}
  for at = 1, 100 do
    long[at] = ("x"):rep(50000)
  end
  for cause, element in pairs({
    ["contains itself"] = loop,
    ["did you mean `ui.muted`"] = ui.text({ { "a", "ui.mutd" } }),
    ["wdth"] = ui.text("a", { wdth = 1 }),
    ["over 4 MB"] = ui.column(long),
    ["text or an element"] = print,
  }) do
    drawn(element, 100, 30)
    vireo.route.navigate("session")
    t.shows(cause, 400)
  end
end)
