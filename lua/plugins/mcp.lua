-- The sidebar's panel of MCP servers: each with what it offers, or with what is wrong.

local ui = vireo.ui

local MOST = 6
local TOKENS = {
  ready = "level.success",
  starting = "ui.muted",
  disabled = "ui.muted",
  failed = "level.error",
  ["needs-login"] = "level.warning",
}

---@return vireo.Element?
local function render()
  local servers, ready, others = vireo.state.mcp(), {}, {}
  if #servers == 0 then
    return nil
  end
  for _, server in ipairs(servers) do
    local is_ready = server.state == "ready"
    local mark = { is_ready and "● " or "○ ", TOKENS[server.state] }
    local about = is_ready and server.detail or server.state
    local line = ui.text({ mark, { server.name }, { "  " .. about, "ui.muted" } })
    table.insert(is_ready and ready or others, line)
  end
  local count = (" %d/%d"):format(#ready, #servers)
  local rows = { ui.text({ { "MCP", "ui.title" }, { count, "ui.muted" } }) }
  -- Where not all fit, those that need looking at do.
  for at = 1, math.min(#servers, MOST) do
    rows[#rows + 1] = others[at] or ready[at - #others]
  end
  return ui.column(rows)
end

---@type vireo.Module
return {
  id = "vireo.mcp",
  tui = function(api)
    api.slots.register("sidebar_content", render, { order = 200 })
  end,
}
