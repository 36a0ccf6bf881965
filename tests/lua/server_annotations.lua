-- Run in the server VM: the annotations and its API have the same names.

local types = ...
local names = dofile(types .. "../../tests/lua/names.lua")

local annotated = {}
for _, name in ipairs({ "common", "server" }) do
  assert(loadfile(types .. name .. ".lua", "t", annotated))()
end
local wanted, running =
  vireo.inspect(names(annotated.vireo, "", {})), vireo.inspect(names(vireo, "", {}))
assert(wanted == running, ("annotated %s, running %s"):format(wanted, running))

local text = assert(io.open(types .. "server.lua")):read("a")
local hooks = select(2, pcall(vireo.hook.on, "", print)):match("one of (.*), not")
assert(text:find("@param name " .. hooks:gsub(", ", "|") .. "\n", 1, true), hooks)

vireo.hook.on("prompt", function(prompt)
  local fields = {}
  for _, class in ipairs({ "vireo.Origin", "vireo.Prompt: vireo.Origin" }) do
    for name in text:match("@class " .. class .. "\n(.-)\n\n"):gmatch("@field ([%w_]+) ") do
      fields[name] = assert(prompt[name], name)
    end
  end
  for _, members in ipairs({ prompt, getmetatable(prompt).__index }) do
    for name in pairs(members) do
      assert(fields[name], name)
    end
  end
  print("the same")
end)
