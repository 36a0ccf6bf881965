-- The annotations and the running program have the same names.

local names = require("names")
local t = require("support")
local types = arg[0]:gsub("tests/lua/annotations.lua$", "lua/types/")

local function fields(file, class)
  local text, found = assert(io.open(types .. file)):read("a"), {}
  for name, kind in text:match("@class " .. class .. "\n(.-\n)[^-]"):gmatch("@field (%w+) (%a+)") do
    found[name] = kind
  end
  return found
end

t.test("the API", function()
  local annotated = {}
  for _, name in ipairs({ "common", "vireo", "engine", "events", "screen", "state" }) do
    assert(loadfile(types .. name .. ".lua", "t", annotated))()
  end
  t.equal(names(annotated.vireo, "", {}), names(vireo, "", {}))
end)

t.test("the options", function()
  local running = {}
  vireo.cmd("set all")
  for _, row in ipairs(vireo.test.screen(80, 200)) do
    local name = row:match("^ *(%l+)$") or row:match("^ *(%l+)=")
    name = name and name:gsub("^no", "")
    if name then
      running[name] = math.type(vireo.o[name]) or type(vireo.o[name])
    end
  end
  t.equal(fields("vireo.lua", "vireo.Options"), running)
end)

t.test("bit", function()
  local running = {}
  for name in pairs(bit) do
    running[name] = "fun"
  end
  t.equal(fields("compat.lua", "vireo.Bit"), running)
end)
