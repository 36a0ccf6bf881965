-- `vireo plugin test` runs each file here in a scratch vireo. See `:help packages`.
local t = vireo.test

vireo.input("<Esc><Space>xh")
t.expect("Hello from PACKAGE")

-- The model says what the test tells it to.
t.reply("It is sunny.")
t.send("How is the weather?")
t.expect("It is sunny.")
