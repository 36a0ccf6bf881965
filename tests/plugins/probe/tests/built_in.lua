local t = require("support")

local function listed(id)
  for at, plugin in ipairs(vireo.plugins.list()) do
    if plugin.id == id then
      return plugin, at
    end
  end
end

local function go_to(id)
  vireo.input("99k" .. select(2, listed(id)) - 1 .. "j")
end

t.case("each is a plugin like any other", function()
  for id, text in pairs({ ["vireo.statusline"] = "NORMAL", ["vireo.tips"] = "find a command" }) do
    t.shows(text)
    assert(vireo.plugins.deactivate(id))
    t.hides(text)
    assert(vireo.plugins.activate(id))
    t.shows(text)
  end
end)

t.case("the manager lists and toggles, but not itself", function()
  vireo.input("<leader>pp")
  assert(t.text():find("● probe [^\n]+ %d+%.%d ms"))
  go_to("probe")
  vireo.input("<CR>")
  t.expect("○ probe")
  t.equal({ listed("probe").enabled, listed("probe").active }, { false, false })
  vireo.g.start = function()
    error("it broke")
  end
  vireo.input("<CR>")
  t.expect("✗ probe")
  t.shows("it broke", 300)
  t.equal({ listed("probe").enabled, listed("probe").active }, { true, false })
  vireo.g.start = nil
  vireo.input("r")
  t.expect("● probe")
  go_to("vireo.manager")
  vireo.input("<CR>")
  t.shows("cannot stop itself")
  assert(listed("vireo.manager").active)
end)

t.case("the manager installs where it is told, and loads", function(api)
  api.fs.write("late.lua", "return { id = 'late', tui = function() end }")
  vireo.input("<leader>pp")
  t.shows("s for this project")
  vireo.input("si./late.lua<CR>")
  t.expect("● late")
  assert(api.fs.read(vireo.state.paths().config .. "/config.toml"):find("late.lua", 1, true))
  vireo.input("i./missing.lua<CR>")
  t.expect("missing.lua")
  t.equal(api.fs.stat(".vireo/config.toml"), nil)
end)
