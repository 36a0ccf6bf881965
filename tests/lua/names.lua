-- Every dotted name within a table, and whether it is a function.

local function names(value, path, found)
  for key, member in pairs(value) do
    found[path .. key] = type(member) == "function"
    if type(member) == "table" then
      names(member, path .. key .. ".", found)
    end
  end
  return found
end

return names
