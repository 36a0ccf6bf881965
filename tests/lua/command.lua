-- Commands, and the motions, text objects and operators among them.

local t = require("support")
local register, set = vireo.command.register, vireo.keymap.set

local function cursor_line()
  local row, col = table.unpack(vireo.win.get_cursor(0))
  return vireo.buf.get_lines(0, row - 1, row)[1], row, col
end

t.test("an action runs by id, from the command line and from the palette", function()
  local seen
  register({
    id = "my.note",
    title = "Take a zebra note",
    run = function(ctx)
      seen = { ctx.count, ctx.args, ctx.bang, ctx.range and ctx.range.text }
    end,
  })
  vireo.command.trigger("my.note", { count = 2 })
  t.equal(seen, { 2, "", false })
  t.check("|a\nb\nc", ":2,3my.note! some words<CR>", "|a\nb\nc")
  t.equal(seen, { 0, "some words", true, "b\nc\n" })
  vireo.input("<C-p>zebra note<CR>")
  t.equal(seen, { 0, "", false })
end)

t.test("the latest of an id wins until it is unregistered", function()
  local ran = {}
  local function add(name)
    return register({
      id = "Mine",
      run = function()
        ran[#ran + 1] = name
      end,
    })
  end
  local first, second = add("first"), add("second")
  vireo.cmd("Mine")
  second()
  second()
  vireo.cmd("Mine")
  first()
  t.fails("not a command: Mine", vireo.cmd, "Mine")
  t.equal(ran, { "second", "first" })
end)

t.test("errors reach the caller", function()
  register({ id = "my.bad", run = error })
  t.fails("vireo.command.trigger", vireo.command.trigger, "my.bad")
  t.fails("inner", vireo.cmd, "lua error('inner')")
  t.fails("`app.quit` is built in", register, { id = "app.quit", run = print })
  t.fails("`spec.id` must be a name such as", register, { id = "s", run = print })
  t.fails("`spec.run` must be a function", register, { id = "a.b" })
  t.fails('one of "action"', register, { id = "a.b", kind = "verb", run = print })
end)

t.test(":lua runs under :global, and shows values", function()
  t.check("|a\nb\na", ":g/a/lua vireo.input('A!<lt>Esc>')<CR>", "a!\nb\na|!")
  vireo.input(":lua ={ 6 * 7 }, nil<CR>")
  assert(t.shows("{ 42 }") and t.shows("nil"))
end)

t.test("a motion", function()
  register({
    id = "my.comma",
    kind = "motion",
    run = function(ctx)
      local line, row, col = cursor_line()
      for _ = 1, ctx.count1 do
        col = line:find(",", col + 2, true)
        if not col then
          return
        end
        col = col - 1
      end
      return { to = { row, col }, reach = "inclusive", jump = true }
    end,
  })
  set("", "Q", { cmd = "my.comma" })
  t.check("|a,b,c,d", "2Q", "a,b|,c,d")
  t.check("|a,b,c,d", "2Q``", "|a,b,c,d")
  t.check("|a,b,c,d,e", '"xd2Q.', "|e")
  t.equal(vireo.register.get("x"), "c,d,")
  t.check("|a,b,c,d", "vQQU", "|A,B,c,d")
  t.check("|a,b", "cQx<Esc>", "|xb")
  t.check("|a,b", "d5Q", "|a,b")
end)

t.test("a text object", function()
  register({
    id = "my.number",
    kind = "object",
    run = function()
      local line, row, col = cursor_line()
      local first, last = line:find("%d+", col + 1)
      return first and { from = { row, first - 1 }, to = { row, last - 1 } }
    end,
  })
  set({ "o", "x" }, "iN", { cmd = "my.number" })
  t.check("|a 12 b 345", "ciNx<Esc>.", "a x b |x")
  t.check("|a 12 b", "viNy", "a |12 b")
  t.equal(vireo.register.get(), "12")
  t.check("|ab", "diN", "|ab")
end)

t.test("an operator", function()
  register({
    id = "my.wrap",
    kind = "operator",
    run = function(ctx)
      vireo.register.set(ctx.register, ctx.range.text, ctx.range.type)
      for _, it in ipairs(ctx.range.spans) do
        vireo.buf.set_text(0, it.row, it.end_col, it.row, it.end_col, { ")" })
        vireo.buf.set_text(0, it.row, it.start_col, it.row, it.start_col, { "(" })
      end
    end,
  })
  set({ "n", "x" }, "gs", { cmd = "my.wrap" })
  t.check("|a b c d", "gsiwW.", "(a) (|b) c d")
  t.check("|aa b c d", '"x2gse', "(|aa b) c d")
  t.equal(vireo.register.get("x"), "aa b")
  t.check("|a\nb\nc", "2gss", "(|a)\n(b)\nc")
  t.check("|ab\ncd", "<C-v>jgs", "(|a)b\n(c)d")
  t.check("|ab cd", "vlgsW.", "(ab) (|cd)")
  t.check("|a\nb", "gsju", "|a\nb")
  t.check("|", "gsiw", "(|)")
end)

t.test("dot repeats an operator, not the keys that it ran", function()
  register({
    id = "my.shout",
    kind = "operator",
    run = function(ctx)
      vireo.cmd("normal! A" .. ctx.range.text:upper())
    end,
  })
  set("n", "gs", { cmd = "my.shout" })
  t.check("|a\nb", "gsiwj0.", "aA\nb|B")
end)

t.test("a motion that misbehaves cancels its operator", function()
  local run
  register({
    id = "my.odd",
    kind = "motion",
    run = function()
      return run()
    end,
  })
  set("o", "Q", { cmd = "my.odd" })
  function run()
    return { to = "there" }
  end
  t.check("a\n|b", "dQ", "a\n|b")
  assert(t.shows("`result.to` must be { row, col }"))
  function run()
    vireo.buf.set_lines(0, 0, -1, { "x" })
    return { to = { 1, 0 } }
  end
  t.check("a\nb\nc|d", "dQ", "|x")
  assert(t.shows("changed the text while an operator"))
  function run()
    return { to = { 99, 99 }, reach = "linewise" }
  end
  t.check("a\n|b\nc", "dQ", "|a")
end)

t.test("a command may read a character", function()
  local function define(key, kind, run)
    vireo.command.register({ id = "my." .. kind, kind = kind, char = true, run = run })
    vireo.keymap.set("", key, { cmd = "my." .. kind })
  end
  define("<F1>", "action", function(ctx)
    vireo.buf.set_lines(0, 0, -1, { ctx.char:rep(ctx.count1) })
  end)
  define("<F2>", "motion", function(ctx)
    return { to = { 1, tonumber(ctx.char) } }
  end)
  define("<F3>", "operator", function(ctx)
    local it = ctx.range
    vireo.buf.set_text(0, it.start_row, it.start_col, it.end_row, it.end_col, { ctx.char })
  end)
  t.check("|a", "3<F1>é", "|ééé")
  t.check("|abcdef", "d<F2>2.", "|ef")
  t.check("o|ne two three", "<F3>iw-w.", "- |- three")
  t.check("|one two", "vl<F3>x", "|xe two")
  t.check("|one two", "<F3>iw<Esc>x", "|ne two")

  -- The text that it had is gone by the time that the character comes.
  t.check("one |two", "<F3>iw", "one |two")
  vireo.buf.set_lines(0, 0, -1, { "a" })
  vireo.input("x")
  t.equal(t.marked(), "|a")
end)
