-- All that a plugin can add goes with it, a thousand times over.

local t = require("support")

local function add_everything(api)
  local ballast = ("x"):rep(10000)
  local function shown()
    return "<probe>" .. ballast:sub(1, 0)
  end
  api.command.register({ id = "probe.run", slash = "probe", enabled = shown, run = shown })
  api.keymap.set("n", "Q", shown)
  api.keymap.group("<leader>z", "probe")
  api.keymap.push_scope("probe")
  api.route.register("probe", shown)
  api.slots.register("app", shown)
  api.event.on("mode", shown)
  api.every(1e6, shown)
  api.defer_fn(shown, 1e6)
  api.buf.highlight(0, "ui.accent", 0, 0, 0, -1)
  api.buf.complete("#", print)
  api.buf.render_tool("bash", print)
  api.ui.split(api.buf.create())
  api.ui.split(shown, { on_close = shown })
  api.ui.float(shown, { on_close = shown })
  api.ui.dialog.push(shown)
  api.ui.prompt("<probe>", {}, shown)
  api.lifecycle.on_dispose(shown)
end

local function cycle(times)
  vireo.g.start = add_everything
  for round = 1, times do
    assert(vireo.plugins.reload("probe"))
    if round % 100 == 1 then
      t.shows("<probe>")
    end
  end
  vireo.g.start = nil
  assert(vireo.plugins.reload("probe"))
  t.hides("<probe>")
  return t.holdings()
end

t.text()
local untouched = t.holdings()
local few, before = cycle(50)
local many, after = cycle(1000)
t.equal({ few, many }, { untouched, untouched })
assert(after < before + 50000, ("Lua held %d bytes, and then %d"):format(before, after))
vireo.input("<Esc>itext")
t.equal(vireo.prompt.get(), "text")
