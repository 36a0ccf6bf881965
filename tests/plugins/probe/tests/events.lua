-- Each annotated event is made to happen, and has the fields that its annotation gives.

local t = require("support")

t.case("the annotated events", function(api)
  local file = assert(io.open((arg[0]:gsub("tests/plugins/.*", "lua/types/events.lua"))))
  local unheard, wrong, calls = {}, {}, {}
  for name, shape in file:read("a"):gmatch('fun%(name: "([%w_]+)", handler: fun%(event: {(.-)}%)%)') do
    unheard[name] = true
    api.event.on(name, function(event)
      unheard[name] = nil
      for field in shape:gsub("%b{}", ""):gmatch("(%w+): ") do
        wrong[#wrong + 1] = event[field] == nil and name .. "." .. field or nil
      end
    end)
  end
  assert(unheard.mode and unheard.deleted)
  api.event.on("tool_finished", function(event)
    calls[#calls + 1] = { event.tool, event.args.path }
  end)

  t.reply({ tool = "todo", args = { todos = { { text = "Write it" } } } })
  t.reply({ tool = "write", args = { path = "a.txt", content = "one\n" } })
  t.reply({ tool = "question", args = { question = "Which?" } })
  t.reply("Done.")
  t.reply("Done again.")
  t.send("Go.")
  vireo.input("<C-g>y")
  t.expect("? Which?")
  vireo.input("again<CR>")
  t.expect("1 queued")
  vireo.input("<C-g>R")
  t.expect("Done again.")
  t.becomes(function()
    return api.state.status().kind
  end, "idle")
  t.equal(calls, { { "todo" }, { "write", "a.txt" }, { "question" } })

  vireo.input("one<Esc>")
  vireo.input("yiw<Tab>")
  api.theme.set(api.theme.list()[2])
  t.text(90, 30)
  local session = api.state.session().id
  assert(api.client.request("session.rename", { session = session, title = "Named" }))
  assert(api.client.request("session.delete", { session = session }))
  t.becomes(function()
    return unheard
  end, {})
  t.equal(wrong, {})
end)

t.case("a hook's name is no event", function(api)
  api.event.on("turn.end", print)
  t.expect("`turn.end` is a server hook; the event is `turn_ended`")
end)
