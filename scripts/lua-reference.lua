-- Writes the API's reference from its annotations:
--   vireo --clean -l scripts/lua-reference.lua lua/types/*.lua > docs/api.md

local INTRODUCTION = [[
# Lua API

Made from the annotations in `lua/types`; `:help vireo.NAME` opens an entry. [Lua](lua.md) and
[Plugins](plugins.md) are the guides. Each group says which VM has it, unless both do.
]]

---@class Block
---@field words string[] its lines of prose
---@field tags { name: string, rest: string }[]
---@field code? string the line that it annotates

---@param file string
---@return Block[]
local function blocks_of(file)
  local blocks, open = {}, nil
  for line in io.lines(file) do
    local comment = line:match("^%-%-%-(.*)")
    local is_code = line:find("^vireo") or line:find("^function vireo")
    if not open and (comment or is_code) then
      open = { words = {}, tags = {} }
      blocks[#blocks + 1] = open
    end
    if open and comment then
      local name, rest = comment:match("^@(%a+) ?(.*)")
      table.insert(
        name and open.tags or open.words,
        name and { name = name, rest = rest } or comment
      )
    elseif open then
      open.code, open = is_code and line or nil, nil
    end
  end
  return blocks
end

---Splits a type, which has blanks only within brackets and after a colon, from what follows it.
---@param text string
---@return string type
---@return string rest
local function take_type(text)
  local masked = text:gsub("%b()", function(it)
    return ("x"):rep(#it)
  end)
  for _, brackets in ipairs({ "%b{}", "%b<>", "%b[]", "[:,] " }) do
    masked = masked:gsub(brackets, function(it)
      return ("x"):rep(#it)
    end)
  end
  local blank = masked:find(" ", 1, true) or #text + 1
  return text:sub(1, blank - 1), text:sub(blank + 1)
end

---@param block Block
---@param name string
---@return string[]
local function tagged(block, name)
  local found = {}
  for _, tag in ipairs(block.tags) do
    found[#found + 1] = tag.name == name and tag.rest or nil
  end
  return found
end

---@param head string
---@param about string
---@return string
local function bullet(head, about)
  return ("- `%s`%s"):format(head, about ~= "" and ": " .. about or "")
end

---@param block Block
---@return string signature
---@return string[] notes
local function describe_function(block)
  local params, results, notes = {}, {}, {}
  for _, rest in ipairs(tagged(block, "param")) do
    local name, typed = rest:match("^(%S+) (.*)")
    local kind, about = take_type(typed)
    params[#params + 1] = name .. ": " .. kind
    notes[#notes + 1] = about ~= "" and bullet((name:gsub("?$", "")), about) or nil
  end
  for _, rest in ipairs(tagged(block, "return")) do
    local kind, named = take_type(rest)
    local name, about = named:match("^(%S*) ?(.*)")
    results[#results + 1] = name ~= "" and name .. ": " .. kind or kind
    notes[#notes + 1] = about ~= "" and bullet(name, about) or nil
  end
  for _, rest in ipairs(tagged(block, "overload")) do
    notes[#notes + 1] = "- also `" .. rest:gsub("^fun", "") .. "`"
  end
  local gives = #results > 0 and " → " .. table.concat(results, ", ") or ""
  return "(" .. table.concat(params, ", ") .. ")" .. gives, notes
end

---@param block Block
---@return string[]
local function fields_of(block)
  local fields = {}
  for at, rest in ipairs(tagged(block, "field")) do
    local name, typed = rest:match("^(%S+) (.*)")
    local kind, about = take_type(typed)
    fields[at] = bullet(name .. ": " .. kind, about)
  end
  return fields
end

---@param name string
---@param signature string?
---@param words string[]
---@param notes string[]
---@return string
local function entry(name, signature, words, notes)
  local typed = signature and " `" .. signature .. "`" or ""
  local about = #words > 0 and " " .. table.concat(words, " ") or ""
  return table.concat({ "- `" .. name .. "`" .. typed .. about, unpack(notes) }, "\n  ")
end

local VMS = { common = "both", server = "server" }
local groups, types = {}, {}

---@param name string
---@param vm string
local function group(name, vm)
  groups[name] = groups[name] or { entries = {}, vms = {} }
  groups[name].vms[vm] = true
  return groups[name]
end

---@param block Block
---@param vm string
local function file_away(block, vm)
  local code, class, alias = block.code or "", tagged(block, "class")[1], tagged(block, "alias")[1]
  local callable, value, kind =
    code:match("^function ([%w_.]+)"), code:match("^([%w_.]+) ="), tagged(block, "type")[1]
  local name = callable or kind and value
  if name and name:find("^vireo%.") then
    local signature, notes = kind, {}
    if callable then
      signature, notes = describe_function(block)
    end
    local home = group(name:match("(.*)%."), vm)
    if home.vms.both and vm ~= "both" then
      table.insert(block.words, "(" .. vm .. " VM)")
    end
    table.insert(home.entries, entry(name, signature, block.words, notes))
  elseif value then
    group(value, vm).words = table.concat(block.words, " ")
  elseif class then
    local own, parent = class:match("^([%w.]+):? ?(.*)")
    types[own] =
      entry(own, parent ~= "" and "extends " .. parent or nil, block.words, fields_of(block))
  elseif alias then
    local own, meaning = alias:match("^(%S+) (.*)")
    types[own] = entry(own, meaning, block.words, {})
  end
end

---@param map table<string, any>
---@return string[]
local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

-- In order, so that `common.lua` has said which groups both VMs have.
local files = { unpack(arg) }
table.sort(files)
for _, file in ipairs(files) do
  for _, block in ipairs(blocks_of(file)) do
    file_away(block, VMS[file:match("(%w+)%.lua$")] or "tui")
  end
end

local sections = { (INTRODUCTION:gsub("\n$", "")) }
for _, name in ipairs(sorted_keys(groups)) do
  local it = groups[name]
  local only = not it.vms.both and ("In the %s VM. "):format(it.vms.server and "server" or "tui")
    or ""
  local words = (only .. (it.words or "")):gsub(" $", "")
  sections[#sections + 1] = "## " .. name
  sections[#sections + 1] = words ~= "" and words or nil
  sections[#sections + 1] = table.concat(it.entries, "\n")
end
local listed = {}
for at, name in ipairs(sorted_keys(types)) do
  listed[at] = types[name]
end
sections[#sections + 1] = "## Types\n\n" .. table.concat(listed, "\n")
io.write(table.concat(sections, "\n\n"), "\n")
