local t = require("support")
local state = vireo.state

t.case("the editor's events", function(api)
  local heard = {}
  for _, name in ipairs({ "mode", "focus", "text", "yank", "resize", "theme", "route", "my.own" }) do
    api.event.on(name, function(data)
      heard[name] = data
    end)
  end
  t.fails("did you mean `yank`", api.event.on, "yanc", print)
  vireo.input("ione<Esc>")
  t.equal({ heard.mode, heard.text }, { { old = "i", new = "n" }, { scope = "prompt" } })
  vireo.input('"ayiw')
  t.equal(heard.yank, { register = "a", type = "v", text = "one" })
  api.theme.set(api.theme.list()[2])
  api.route.navigate("mine")
  api.event.emit("my.own", { 1 })
  t.text(90, 30)
  vireo.wait(0)
  t.equal(
    { heard.theme.name, heard.route.name, heard.focus.scope },
    { api.theme.list()[2], "mine", "mine" }
  )
  t.equal({ heard.resize, heard["my.own"] }, { { width = 90, height = 30 }, { 1 } })
end)

t.case("themes", function(api)
  assert(not api.theme.has("mine"))
  api.fs.write("mine.toml", "[ui]\naccent = { fg = '#123456', bold = true }")
  t.equal(api.theme.install(state.paths().directory .. "/mine.toml"), "mine")
  api.theme.set("mine")
  t.equal(
    { api.theme.has("mine"), api.theme.name(), api.config.get().theme },
    { true, "mine", "mine" }
  )
  t.equal(api.theme.current()["ui.accent"].bold, true)
  assert(api.theme.mode() == "dark" or api.theme.mode() == "light")
  api.fs.write("mine.toml", "")
  t.fails("another theme", api.theme.install, state.paths().directory .. "/mine.toml")
  t.fails("nope", api.theme.set, "nope")
end)

t.case("the store is shared, and outlives a plugin", function(api)
  api.kv.set("probe.a", { n = 1 })
  assert(vireo.plugins.reload("probe"))
  t.equal(
    { vireo.kv.get("probe.a"), vireo.kv.keys("probe."), vireo.kv.get("none", 7) },
    { { n = 1 }, { "probe.a" }, 7 }
  )
end)

t.case("a session, live", function(api)
  t.equal({ state.session(), state.status().kind, state.messages() }, { nil, "idle", {} })
  local ended
  api.event.on("turn_ended", function(event)
    ended = event.session
  end)
  t.reply({ tool = "todo", args = { todos = { { text = "Write it", status = "active" } } } })
  t.reply({ tool = "write", args = { path = "a.txt", content = "one\n" } })
  t.reply({ tool = "question", args = { question = "Which?", choices = { "a", "b" } } })
  t.send("Go.")
  t.becomes(function()
    return state.status().kind
  end, "waiting")
  t.equal(state.todo(), { { text = "Write it", status = "active" } })
  t.shows("│ ▸ Write it")
  t.equal(state.permissions()[1].tool, "write")
  vireo.input("<C-g>y")
  t.becomes(function()
    return #state.questions()
  end, 1)
  t.expect("│ a.txt")
  assert(t.text():find("│ Files\n[^\n]*│ a.txt +%+1 %-0"))
  t.equal({ state.diff()[1].path, state.diff()[1].status }, { "a.txt", "added" })
  t.equal(state.questions()[1].choices, { "a", "b" })

  local id, first = state.session().id, state.messages()[1]
  t.equal({ first.role, state.parts(first.id)[1].text, #state.messages(1) }, { "user", "Go.", 1 })
  assert(api.client.request("session.interrupt", { session = id }))
  t.becomes(function()
    return ended
  end, id)
  assert(api.client.request("session.rename", { session = id, title = "Named" }))
  t.equal({ state.sessions()[1].title, state.providers() }, { "Named", {} })
  t.equal(
    select(3, api.client.request("session.attach", { session = "none" })),
    "session-not-found"
  )
  t.fails("did you mean `session.list`", api.client.request, "session.lst")

  api.route.navigate("home")
  t.equal(state.session(), nil)
  api.route.navigate("session", { session_id = id })
  t.expect("Go.")
end)

t.case("the branch", function(api)
  assert(api.fs.mkdir(".git") and api.fs.write(".git/HEAD", "ref: refs/heads/topic/x\n"))
  t.equal(state.branch(), "topic/x")
end)
