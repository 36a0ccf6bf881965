local t = vireo.test

vireo.input("/jot one<CR>")
t.expect("Notes / turns 0")
vireo.input("two words<Esc>0gjecc")
t.equal(vireo.kv.get("jot.all"), { "one", "two" })
t.equal({ vireo.register.get("j") }, { "two", "v" })

t.reply({ tool = "jot_add", args = { text = "HUNTER2" } })
t.reply("Noted.")
t.send("Remember it.")
t.expect("«HUNTER2»")
t.expect("Notes / turns 1")
local last = t.requests()[2]
assert(last.system:find("Jot for the build agent.", 1, true), last.system)
assert(last.messages[3].text:find("Jotted: [hidden]", 1, true), last.messages[3].text)

vireo.cmd("jot.quote")
t.expect("hunter2")
vireo.input("<CR>")
t.expect('> {"text":"one"}')

vireo.input("<Esc><leader>xo")
t.expect("So far:")
vireo.input("q<leader>xc")
t.expect("Clear them all?")
vireo.input("y")
assert(vireo.plugins.reload("jot"))
t.equal({ vireo.kv.get("jot.all", "none"), vireo.kv.get("jot.disposed") }, { "none", true })
