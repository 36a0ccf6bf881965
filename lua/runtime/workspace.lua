-- The parts of `vireo.workspace` that find one by its name.

local bridge = ...
local check, ipairs = bridge.check, ipairs

bridge.part({ "workspace" }, function(api, bind)
  local request, request_in, begin_in =
    bind("client.request"), bind("_request_in"), bind("_begin_in")

  local function find(name)
    local all, why = request("workspace.list")
    for _, workspace in ipairs(all or {}) do
      if workspace.name == name then
        return workspace
      end
    end
    return nil, why or ("there is no workspace `%s`"):format(name)
  end

  function api.workspace.set(name)
    check("workspace.set", "name", name, "string")
    local workspace, why = find(name)
    if not workspace then
      return nil, why
    end
    begin_in(workspace.directory)
    return workspace
  end

  function api.workspace.client(name)
    check("workspace.client", "name", name, "string")
    local workspace, why = find(name)
    if not workspace then
      return nil, why
    end
    return {
      request = function(...)
        return request_in(workspace.directory, ...)
      end,
    }
  end
end)
