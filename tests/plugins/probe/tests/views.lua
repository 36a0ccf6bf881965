local t = require("support")
local ui = vireo.ui

t.case("a route has the screen, its parameters and its keys", function(api)
  api.route.register("mine", t.always("older"))
  local remove = api.route.register("mine", function(props)
    return "page " .. props.params.page
  end)
  api.keymap.set("n", "n", function()
    api.route.navigate("mine", { page = 2 })
  end, { scope = "mine" })
  t.equal(api.route.current(), { name = "home" })
  api.route.navigate("mine", { page = 1 })
  t.shows("page 1")
  t.hides("❯")
  vireo.input("n")
  t.equal(api.route.current(), { name = "mine", params = { page = 2 } })
  remove()
  t.shows("older")
  vireo.input("q")
  t.equal(api.route.current().name, "home")
end)

t.case("vireo's own are reserved, and an unknown one shows the way home", function(api)
  t.fails("vireo's own", api.route.register, "home", print)
  t.fails("vireo's own", api.route.register, "session", print)
  api.route.navigate("lost")
  t.shows("There is no route `lost`.\n q go back")
  vireo.input("q")
  t.shows("❯")
end)

t.case("a route may show the prompt", function(api)
  api.route.register("mine", t.always(ui.column({ "above", ui.host_prompt() })))
  api.route.navigate("mine")
  t.text()
  api.prompt.focus()
  vireo.input("typed")
  t.shows("above\n ❯ typed")
end)

t.case("a float", function(api)
  local closed, pressed = 0, 0
  local function on_close()
    closed = closed + 1
  end
  api.keymap.set("n", "x", function()
    pressed = pressed + 1
  end, { scope = "mine" })
  api.ui.float(t.always("afloat"), { title = "Mine", scope = "mine", on_close = on_close })
  t.shows("│ afloat │")
  vireo.input("xiq")
  t.hides("afloat")
  t.equal({ closed, pressed, vireo.prompt.get() }, { 1, 1, "" })

  local close = api.ui.float(t.always("aside"), { focus = false, anchor = "top_left" })
  vireo.input("ityped")
  assert(t.screen()[2]:find("^│ aside │") and vireo.prompt.get() == "typed")
  close()
  t.hides("aside")
end)

t.case("a split that a renderer draws", function(api)
  local closed = false
  api.ui.split(function(props)
    return props.width .. " wide"
  end, {
    size = 30,
    on_close = function()
      closed = true
    end,
  })
  assert(t.text():find("[23]%d wide"))
  vireo.input("q")
  t.hides("wide")
  t.becomes(function()
    return closed
  end, true)
end)

t.case("a buffer of one's own has Vim's keys", function(api)
  local buffer = api.buf.create({ title = "Notes", readonly = true })
  api.buf.set_lines(buffer, 0, -1, { "one two", "three" })
  api.ui.split(buffer, { side = "below" })
  t.shows("one two")
  vireo.input("ggwyiwdd")
  t.equal(
    { vireo.register.get('"'), api.buf.line_count(buffer), api.win.get_cursor(buffer) },
    { "two", 2, { 1, 4 } }
  )
  api.buf.delete(buffer)
  t.hides("one two")
  t.fails("what `buf.create` gave", api.buf.line_count, buffer)
end)

t.case("a scope of one's own", function(api)
  api.keymap.set("n", "x", "iown<Esc>", { scope = "mine" })
  local pop = api.keymap.push_scope("mine")
  vireo.input("x")
  pop()
  vireo.input("x")
  t.equal(vireo.prompt.get(), "ow")
end)

t.case("a completion source may wait", function(api)
  api.buf.complete("#", function()
    api.sleep(1)
    return { { label = "bug", detail = "a label", text = "#17" }, "other" }
  end)
  t.fails("other than @ and /", api.buf.complete, "@", print)
  vireo.input("isee #bu")
  t.expect("a label")
  vireo.input("<Tab>")
  assert(vireo.prompt.get():find("^see #17"), vireo.prompt.get())
end)

t.case("a tool's calls have a renderer", function(api)
  local remove = api.buf.render_tool("glob", function(call)
    return { subject = "for " .. call.arguments.pattern, summary = "is " .. call.status }
  end)
  t.reply({ tool = "glob", args = { pattern = "*.rs" } })
  t.reply("Done.")
  t.send("Look.")
  t.expect("for *.rs  is completed")
  remove()
  t.hides("is completed")
end)
