-- The agent's latest commands: a panel in the sidebar, and /again to run one yourself.

local ui = vireo.ui
local MOST = 8

---By session, the newest first.
---@type table<string, vireo.Item[]>
local runs = {}

---@param session string
---@param run vireo.Item
local function remember(session, run)
  local kept = { run }
  for _, earlier in ipairs(runs[session] or {}) do
    if earlier.label ~= run.label and #kept < MOST then
      kept[#kept + 1] = earlier
    end
  end
  runs[session] = kept
end

---@type vireo.Renderer
local function panel(props)
  local rows = { ui.text({ { "Commands", "ui.title" } }) }
  for _, run in ipairs(runs[props.session_id] or {}) do
    local mark = run.failed and { "✗ ", "level.error" } or { "✓ ", "level.success" }
    rows[#rows + 1] = ui.text({ mark, (run.label:gsub("%s+", " ")) })
  end
  return #rows > 1 and ui.column(rows)
end

local function again()
  local session = vireo.state.session()
  local run = ui.pick(session and runs[session.id] or {}, { title = "Run again" })
  if run then
    vireo.prompt.send("!" .. run.label)
  end
end

---@type vireo.Module
return {
  tui = function(api)
    api.event.on("tool_finished", function(event)
      if event.tool == "bash" and event.args.command then
        local failed = event.status == "error"
        remember(
          event.session,
          { label = event.args.command, detail = event.result.summary, failed = failed }
        )
      end
    end)
    api.slots.register("sidebar_content", panel, { order = 450 })
    api.command.register({
      id = "ran.again",
      title = "Run one of the agent's commands again",
      slash = "again",
      run = again,
    })
  end,
}
