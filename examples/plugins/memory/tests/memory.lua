local t = vireo.test

t.reply({ tool = "remember", args = { fact = "Tests run with\n`make check`." } })
t.reply("Noted.")
t.send("We test with make check.")
t.expect("calling remember needs approval")
vireo.input("<C-g>y")
t.expect("Noted.")
t.equal(vireo.fs.read("NOTES.md"), "- Tests run with `make check`.\n")

vireo.command.trigger("session.new")
t.reply("With make check.")
t.send("How do we test?")
assert(t.requests()[3].system:find("earlier sessions:\n- Tests run with", 1, true))
