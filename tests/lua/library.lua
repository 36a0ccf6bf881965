-- JSON, `inspect`, and what is there for those used to LuaJIT.

local t = require("support")
local encode, decode = vireo.json.encode, vireo.json.decode

t.test("JSON comes back as it went in", function()
  local text = [[{"a":[1,2.5,null,true],"b":{},"c":[],"d":"é\n\u0016"}]]
  t.equal(encode(decode(text)), text)
  t.equal(encode({ 4 / 2, vireo.empty_dict(), vireo.NIL }), "[2,{},null]")
  t.equal(math.type(decode("1")), "integer")
end)

t.test("what JSON cannot hold is an error", function()
  local loop, doubling = {}, { ("x"):rep(100000) }
  loop.again = loop
  for _ = 1, 50 do
    doubling = { doubling, doubling }
  end
  t.fails("contains itself", encode, loop)
  t.fails("takes over", encode, doubling)
  t.fails("no function", encode, { print })
  t.fails("no number inf", encode, math.huge)
  t.fails("no gaps", encode, { [1] = 1, [3] = 3 })
  t.fails("line 1 column 4", decode, "[1,]")
  t.fails("recursion limit", decode, ("["):rep(100000))
end)

t.test("inspect", function()
  local value = { 1, "a\n" }
  value.b, value["c d"], value.me = { true }, print, value
  local wanted = '{\n  1,\n  "a\\n",\n  b = { true },\n  ["c d"] = <function>,\n  me = <cycle>\n}'
  assert(vireo.inspect(value) == wanted, vireo.inspect(value))
  assert(vireo.inspect({ { 1 } }, { depth = 1 }) == "{ {...} }")
  local deep = {}
  for _ = 1, 100000 do
    deep = { deep }
  end
  assert(vireo.inspect(deep) == ("{ "):rep(100) .. "{...}" .. (" }"):rep(100))
end)

t.test("bit, unpack and loadstring", function()
  t.equal({ bit.band(0xff, 0x3c, 0x0f), bit.bor(1, 2, 4), bit.bxor(5, 1) }, { 12, 7, 4 })
  t.equal({ bit.bnot(0), bit.tobit(0xffffffff), bit.tobit(2 ^ 40 + 3) }, { -1, -1, 3 })
  t.equal({ bit.lshift(1, 31), bit.lshift(1, 33) }, { -0x80000000, 2 })
  t.equal({ bit.rshift(-1, 28), bit.arshift(-256, 4) }, { 15, -16 })
  t.equal({ bit.rol(0x12345678, 8), bit.ror(0x12345678, 4) }, { 0x34567812, -0x7edcba99 })
  t.equal({ bit.tohex(bit.bswap(0x12345678)), bit.tohex(-1, -2) }, { "78563412", "FF" })
  t.equal({ unpack(loadstring("return { 1, 2 }")()) }, { 1, 2 })
end)

t.test("the whole API can be inspected before any of it is used", function()
  assert(vireo.inspect(vireo):find("render_tool = <function>", 1, true))
end)
