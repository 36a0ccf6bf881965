local t = require("support")

---What a dialog gives a task that waits for it, when `keys` are typed while `text` is shown.
local function answer(text, keys, dialog, ...)
  local args, given = { ... }, nil
  vireo.g.api.spawn(function()
    given = { dialog(unpack(args)) }
  end)
  t.expect(text)
  t.equal(given, nil)
  vireo.input(keys)
  t.hides(text)
  return given
end

t.case("each can be awaited", function(api)
  local ui = api.ui
  t.equal(answer("Look out", "<CR>", ui.alert, "Look out"), {})
  t.equal(answer("Sure?", "y", ui.confirm, "Sure?"), { true })
  t.equal(answer("Sure?", "n", ui.confirm, "Sure?"), { false })
  t.equal(answer("Sure?", "<Esc>", ui.confirm, "Sure?"), { false })
  t.equal(answer("Whom", "e<CR>", ui.prompt, "Whom", { default = "m" }), { "me" })
  t.equal(answer("Whom", "x<C-c>", ui.prompt, "Whom"), {})
  local function format_item(number)
    return "number " .. number
  end
  t.equal(
    answer("number 20", "<C-n><CR>", ui.select, { 10, 20 }, { format_item = format_item }),
    { 20, 2 }
  )
  local item = { label = "it", preview = "All **about** it", mine = true }
  t.equal(answer("All about it", "<CR>", ui.pick, { item }), { item, 1 })
end)

t.case("or call back", function(api)
  local given
  api.ui.prompt("Key", { secret = true }, function(line)
    given = line
  end)
  vireo.input("hunter2")
  t.hides("hunter2")
  vireo.input("<CR>")
  t.equal(given, "hunter2")
end)

t.case("the stack", function(api)
  local dialog, closed = api.ui.dialog, {}
  local function push(how, name)
    how(t.always("<" .. name .. ">"), {
      on_close = function(accepted)
        closed[#closed + 1] = name .. (accepted and "!" or "")
      end,
    })
  end
  push(dialog.push, "a")
  push(dialog.push, "b")
  push(dialog.replace, "c")
  t.equal(
    { dialog.depth(), dialog.size(), dialog.size("full"), dialog.size() },
    { 2, "medium", "full", "full" }
  )
  t.shows("<c>")
  t.hides("<a>")
  vireo.input("<CR>")
  t.shows("<a>")
  push(dialog.push, "d")
  dialog.clear()
  t.becomes(t.always(closed), { "b", "c!", "d", "a" })
  t.equal({ dialog.depth(), dialog.size() }, { 0 })
end)

t.case("one that is covered keeps what was typed, and the prompt its mode", function(api)
  local given
  vireo.input("idraft")
  api.ui.prompt("Under", {}, function(line)
    given = line
  end)
  vireo.input("half")
  api.ui.alert("Over", {}, function() end)
  vireo.input("<CR> more<CR> goes on")
  t.equal({ given, vireo.prompt.get() }, { "half more", "draft goes on" })
end)
