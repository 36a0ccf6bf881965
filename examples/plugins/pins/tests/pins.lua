local t = vireo.test

vireo.input("/pin Run the tests.<CR>")
vireo.input("<C-g>xaReview the diff.<CR>")
t.reply("Hello.")
t.send("Hi.")
t.expect("│ Review the diff.")

vireo.input("<Esc><leader>xp")
t.expect("<CR> use  x remove")
vireo.input("j<CR>")
t.equal({ vireo.route.current().name, vireo.prompt.get() }, { "session", "Review the diff." })

vireo.input("<Esc><leader>xpx")
t.expect("Remove this pin?")
vireo.input("y")
assert(vireo.plugins.reload("pins"))
t.equal(vireo.kv.get("pins.all"), { "Run the tests." })
