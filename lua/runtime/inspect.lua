-- Writes any value out for a person to read.

local bridge = ...

local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t", ['"'] = '\\"', ["\\"] = "\\\\" }
local DEFAULT_DEPTH = 100
local RANKS = { number = 1, string = 2, boolean = 3 }

local function quote(text)
  local escaped = text:gsub('[%c"\\]', function(char)
    return ESCAPES[char] or ("\\%03d"):format(char:byte())
  end)
  return '"' .. escaped .. '"'
end

local function in_order(a, b)
  local rank_a, rank_b = RANKS[type(a)] or 4, RANKS[type(b)] or 4
  if rank_a ~= rank_b then
    return rank_a < rank_b
  elseif rank_a <= 2 then
    return a < b
  end
  return tostring(a) < tostring(b)
end

---The keys of a table, apart from those of its first `count` items.
local function named_keys(value, count)
  local keys = {}
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > count then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, in_order)
  return keys
end

---@param open table<table, true> the tables that `value` is inside
local function show(value, indent, depth, open)
  if type(value) == "string" then
    return quote(value)
  elseif rawequal(value, bridge.null) then
    return "vireo.NIL"
  elseif type(value) == "function" then
    return "<function>"
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local meta = getmetatable(value)
  if type(meta) == "table" and rawget(meta, bridge) then
    meta.__pairs(value)
  end
  if next(value) == nil then
    return meta == bridge.dict and "vireo.empty_dict()" or "{}"
  elseif open[value] then
    return "<cycle>"
  elseif depth <= 0 then
    return "{...}"
  end

  open[value] = true
  local inner, parts = indent .. "  ", {}
  while rawget(value, #parts + 1) ~= nil do
    parts[#parts + 1] = show(rawget(value, #parts + 1), inner, depth - 1, open)
  end
  local keys = named_keys(value, #parts)
  for _, key in ipairs(keys) do
    local plain = type(key) == "string" and key:match("^[%a_][%w_]*$")
    local name = plain or ("[" .. show(key, inner, depth - 1, open) .. "]")
    parts[#parts + 1] = name .. " = " .. show(rawget(value, key), inner, depth - 1, open)
  end
  open[value] = nil

  local line = table.concat(parts, ", ")
  if #keys == 0 and not line:find("\n", 1, true) then
    return "{ " .. line .. " }"
  end
  return "{\n" .. inner .. table.concat(parts, ",\n" .. inner) .. "\n" .. indent .. "}"
end

local function inspect(value, opts)
  local depth = type(opts) == "table" and opts.depth or DEFAULT_DEPTH
  if type(depth) ~= "number" or opts ~= nil and type(opts) ~= "table" then
    error("vireo.inspect: `opts` must be { depth = NUMBER }", 2)
  end
  return show(value, "", depth, {})
end

bridge.part({ "inspect" }, function(api)
  api.inspect = inspect
end)

---What `:lua =` shows of the values that `expression` returns.
function bridge.show(expression)
  local values = table.pack(expression())
  for at = 1, values.n do
    values[at] = type(values[at]) == "string" and values[at] or inspect(values[at])
  end
  return values.n > 0 and table.concat(values, "\n") or nil
end
