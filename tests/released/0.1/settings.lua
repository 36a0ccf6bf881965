-- Run in the recorded home: what the user wrote, and what plugins stored, is in force.

local function same(got, wanted)
  got, wanted = vireo.inspect(got), vireo.inspect(wanted)
  assert(got == wanted, ("got %s, wanted %s"):format(got, wanted))
end

local function typing(keys)
  vireo.test.reset()
  vireo.input(keys)
  return vireo.prompt.get()
end

local o, config = vireo.o, vireo.config.get()
same({ o.shiftwidth, o.number, o.wrapscan, o.alert, o.mouse }, { 3, true, false, "bell", "" })
same({ o.textwidth, o.timeoutlen }, { 72, 777 })
same({ config.small_model, config.permission_mode }, { "work/titler", "auto-edit" })
same({ vireo.theme.name(), vireo.theme.has("jot-dark") }, { "mine", true })
local comment = vireo.theme.current()["syntax.comment"]
same({ comment.fg, comment.bold }, { 146, true })

same(typing("ione twojkHwdLQ"), "one ")
same(typing("i<C-l><Esc><F5>"), "build\n-- signed")
same(typing("<F6>"), "from the project")
vireo.input("<BS>t:<M-n><CR>")
same({ o.textwidth, o.number }, { 42, false })
same({ vireo.keymap.print("app.quit"), vireo.keymap.print("bookmark.pick") }, { "<C-x><C-q>" })

local running = {}
for _, plugin in ipairs(vireo.plugins.list()) do
  running[plugin.id] = assert(not plugin.error, plugin.error) and plugin.active
end
same({ running.jot, running["vireo.tips"], running["vireo.footer"] }, { true, false, false })
same(typing(":late.greet<CR>:shout.draft<CR>"), "BETTER LATE.")
same(vireo.kv.get("jot.all"), { "Buy milk." })
assert(vireo.kv.get("jot.loads") > 1, "earlier loads are forgotten")
