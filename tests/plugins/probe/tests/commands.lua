local t = require("support")

local function palette(query)
  vireo.command.show()
  vireo.input(query)
  vireo.wait(50)
  local text = t.text(160)
  vireo.input("<C-c>")
  return text
end

t.case("the palette has a command's details, and the suggested first", function(api)
  api.command.register({
    id = "my.first",
    title = "Begin",
    category = "Mine",
    description = "at length",
    suggested = true,
    run = print,
  })
  assert(palette(""):find("Mine: Begin +my.first  at length"))
end)

t.case("a hidden one runs by key, and one that is not enabled does not", function(api)
  local runs = 0
  local function run()
    runs = runs + 1
  end
  local function has_text()
    return vireo.prompt.get() ~= ""
  end
  api.command.register({
    id = "my.hidden",
    title = "Concealed",
    hidden = true,
    suggested = true,
    run = run,
  })
  api.command.register({
    id = "my.picky",
    title = "Particular",
    enabled = has_text,
    suggested = true,
    run = run,
  })
  api.keymap.set("n", "Q", { cmd = "my.hidden" })
  vireo.input("Q")
  t.fails("not enabled", api.command.trigger, "my.picky")
  assert(not palette(""):find("Concealed") and not palette(""):find("Particular"))
  vireo.prompt.set("text")
  api.command.trigger("my.picky")
  assert(palette(""):find("Particular"))
  t.equal(runs, 2)
end)

t.case("slash names, and arguments with completion", function(api)
  local given = {}
  api.command.register({
    id = "my.greet",
    slash = { "greet", "hi" },
    complete = t.always({ "world", "moon" }),
    run = function(ctx)
      given[#given + 1] = ctx.args
    end,
  })
  vireo.input("i/greet one<CR>/hi mo<Tab><CR>/hi moon<CR><Esc>:my.greet wo<Tab><CR>")
  t.equal(
    { given, vireo.prompt.get(), t.requests() },
    { { "one", "moon", "moon", "world" }, "", {} }
  )
end)

t.case("default keys, with the user's over them", function(api)
  for _, id in ipairs({ "my.a", "my.b", "my.c" }) do
    api.command.register({ id = id, title = "Title of " .. id, run = print })
  end
  local keys = { ["my.a"] = "<leader>za", ["my.b"] = "<leader>zb", ["my.c"] = "<leader>zc" }
  t.fails("has no default", api.keymap.defaults, keys, { ["my.d"] = "x" })
  api.keymap.defaults(keys, { ["my.b"] = "<F2>", ["my.c"] = false })
  api.keymap.group("<leader>z", "mine")
  local print = api.keymap.print
  t.equal({ print("my.a"), print("my.b"), print("my.c") }, { "<Space>za", "<F2>" })
  vireo.keymap.set("n", "<F2>", "x")
  t.equal(print("my.b"), nil)
  vireo.input("<leader>")
  t.expect("z +mine")
end)
