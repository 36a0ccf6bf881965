local t = vireo.test

t.reply({ tool = "bash", args = { command = "cat a.txt" } })
t.reply("There is no such file.")
t.send("Read it.")
vireo.input("<C-g>y")
t.expect("There is no such file.")
t.expect("│ ✗ cat a.txt")

vireo.fs.write("a.txt", "here")
vireo.input("/again<CR>")
t.expect("Run again")
vireo.input("<CR>")
t.expect("│ ✓ cat a.txt")
