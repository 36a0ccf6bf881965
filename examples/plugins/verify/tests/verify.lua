local t = vireo.test

vireo.fs.write("a.txt", "")
vireo.system({ "sh", "-c", "git init -q && git add a.txt" }):wait()

local function write(content, verdict)
  t.reply({ tool = "write", args = { path = "a.txt", content = content } })
  t.reply("Then it is " .. verdict)
  t.send("Write it.")
  vireo.input("<C-g>y")
  t.expect("Then it is " .. verdict)
  t.expect(verdict .. " check")
  return table.remove(table.remove(t.requests()).messages).text
end

assert(write("one \n", "✗"):find("a.txt:1: trailing whitespace", 1, true))
assert(not write("one\n", "✓"):find("fails"))
