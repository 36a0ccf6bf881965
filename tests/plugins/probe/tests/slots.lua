local t = require("support")
local ui = vireo.ui

t.case("the home screen's", function(api)
  t.shows("vireo " .. vireo.app.version)
  for _, name in ipairs({
    "app",
    "home_logo",
    "home_prompt_right",
    "home_bottom",
    "home_footer",
    "statusline",
  }) do
    api.slots.register(name, t.always("<" .. name .. ">"))
    t.shows("<" .. name .. ">")
  end
  t.hides("vireo " .. vireo.app.version)
  t.shows("find a command")
  t.shows("NORMAL")
end)

t.case("most stack by order, and the host gives each an id", function(api)
  local _, one = api.slots.register("app", t.always("second"), { order = 2 })
  local remove, other = api.slots.register("app", t.always("first"), { order = 1 })
  api.slots.register("app", t.always("third"), { order = 2 })
  t.shows("first\nsecond\nthird")
  assert(one ~= other)
  remove()
  t.hides("first")
end)

t.case("a footer has one winner", function(api)
  api.slots.register("home_footer", t.always("older"))
  local remove = api.slots.register("home_footer", t.always("newer"))
  api.slots.register("home_footer", t.always(nil), { order = -1 })
  t.shows("newer")
  t.hides("older")
  remove()
  t.shows("older")
end)

t.case("a plugin's own", function(api)
  api.slots.register(
    "app",
    t.always(ui.slot("mine", { props = { who = "you" }, fallback = "nobody" }))
  )
  t.shows("nobody")
  api.slots.register("mine", function(props)
    return ui.column({ "hello " .. props.who, ui.slot("mine") })
  end)
  t.shows("hello you")
  t.hides("has no slot")
  api.slots.register("sidebar_contnet", print)
  t.shows("did you mean `sidebar_content`?")
end)

t.case("a renderer runs again only when it may show something else", function(api)
  local runs, presses = 0, 0
  api.keymap.set("n", "Q", function()
    presses = presses + 1
  end)
  api.slots.register("app", function()
    runs = runs + 1
    return presses .. " " .. vireo.prompt.get()
  end)
  t.text()
  vireo.input("hl")
  t.text()
  t.equal(runs, 1)
  vireo.input("Q")
  t.shows("\n1\n")
  vireo.input("ia<Esc>")
  t.shows("\n1 a\n")
end)

t.case("a renderer may only read", function(api)
  api.slots.register("app", function()
    vireo.prompt.set("changed")
  end)
  t.shows("a renderer may only read")
  t.equal(vireo.prompt.get(), "")
end)

t.case("one that keeps failing or overrunning is switched off", function(api)
  for _, fail in ipairs({
    error,
    function()
      while true do
        pcall(os.time)
      end
    end,
  }) do
    local runs = 0
    api.slots.register("app", function()
      runs = runs + 1
      fail("broke")
    end)
    for width = 200, 210 do
      t.text(width)
    end
    t.equal(runs, 3)
    t.shows("plugin probe: ", 400)
    t.shows("switched off", 400)
  end
end)

t.case("a prompt is replaced, and can still be focused and sent", function(api)
  local given
  api.slots.register("home_prompt", function(props)
    given = props
    return ui.border(ui.host_prompt(), { title = "Ask" })
  end)
  t.shows("│ ❯")
  t.equal({ given.session_id, given.workspace_id }, { nil, vireo.state.paths().directory })
  given.focus()
  vireo.input("typed")
  t.shows("│ ❯ typed")
  t.reply("Answered.")
  given.send()
  t.expect("Answered.")
  t.hides("│ ❯")
end)

t.case("a session's", function(api)
  local given
  for _, name in ipairs({
    "session_prompt",
    "session_prompt_right",
    "sidebar_title",
    "sidebar_content",
    "sidebar_footer",
  }) do
    api.slots.register(name, function(props)
      given = props
      return "<" .. name .. ">"
    end, { order = name == "sidebar_content" and 50 or 0 })
    t.shows("<" .. name .. ">")
  end
  t.hides("❯")
  t.equal(
    { given.session_id, given.title },
    { vireo.state.session().id, vireo.state.session().title }
  )
  assert(t.text():find("<sidebar_title>.*<sidebar_content>.*Context.*<sidebar_footer>"))
  t.hides("<sidebar_title>", 100)
  vireo.command.trigger("sidebar.toggle")
  t.hides("<sidebar_title>")
end)
