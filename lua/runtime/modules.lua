-- `require`, and the environment that a plugin's code runs in.
-- This `require` is written in Lua so that a module may wait while it loads.

local bridge = ...
local package, concat, setmetatable = package, table.concat, setmetatable

---@param loaded table<string, any>
---@param find fun(name: string): function|string|nil, any
---@param fallback? fun(name: string): any
local function requirer(loaded, find, fallback)
  local loading = {}
  return function(name)
    if type(name) ~= "string" then
      error("bad argument #1 to 'require' (string expected, got " .. type(name) .. ")", 2)
    elseif loaded[name] ~= nil then
      return loaded[name]
    end
    local chunk, file = find(name)
    if type(chunk) ~= "function" then
      local shared = fallback and fallback(name)
      if shared == nil then
        error(("module '%s' not found:\n\t%s"):format(name, chunk), 2)
      end
      return shared
    elseif loading[name] == coroutine.running() then
      error(("module '%s' requires itself"):format(name), 2)
    end
    loading[name] = coroutine.running()
    local ok, module = xpcall(chunk, debug.traceback, name, file)
    loading[name] = nil
    if not ok then
      error(module, 0)
    elseif module ~= nil or loaded[name] == nil then
      loaded[name] = module == nil or module
    end
    return loaded[name], file
  end
end

local function search(name)
  local missing = {}
  for _, searcher in ipairs(package.searchers) do
    local chunk, file = searcher(name)
    if type(chunk) == "function" then
      return chunk, file
    end
    missing[#missing + 1] = chunk
  end
  return concat(missing, "\n\t")
end

table.insert(package.searchers, 2, bridge.bind("find_module"))
rawset(_G, "require", requirer(package.loaded, search))

-- Lua's own path includes the current directory, which may be a project that nobody trusts.
local relative = {}
package.path = package.path:gsub("[^;]+", function(template)
  if template:sub(1, 1) ~= "/" then
    relative[#relative + 1] = template
    return ""
  end
end)

---For a script, whose user has chosen to run code here.
function bridge.search_directory()
  package.path = package.path .. ";" .. concat(relative, ";")
end

local inherits = { __index = _G }

---A plugin has its own globals and modules, so both go when it does.
---@param owner integer
function bridge.environment(owner)
  ---@type table
  local environment = setmetatable({ vireo = bridge.api(owner) }, inherits)
  local find = bridge.bind("find_module", owner)
  environment._G = environment
  environment.require = requirer({}, function(name)
    return find(name, environment)
  end, function(name)
    return package.loaded[name]
  end)
  return environment
end
