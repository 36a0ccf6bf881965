-- The sidebar's panel on how full the model's window is, and what the session has cost.

local ui, format = vireo.ui, vireo.format

local BAR_CELLS = 10
---From this share of the window on, the bar is a warning.
local CROWDED = 0.8

---@return vireo.Element?
local function render()
  local session, window = vireo.state.session(), vireo.state.model().context_window
  if not session then
    return nil
  end
  local used, bar = session.context_tokens, {}
  if window and window > 0 then
    local full = math.min(math.ceil(used / window * BAR_CELLS), BAR_CELLS)
    bar[1] = { ("█"):rep(full), used >= window * CROWDED and "level.warning" or "ui.accent" }
    bar[2] = { ("░"):rep(BAR_CELLS - full), "ui.separator" }
    bar[3] = " " .. format.count(used) .. " / " .. format.count(window)
  else
    bar[1] = format.count(used) .. " tokens"
  end
  local cost = session.cost and ui.text({ { format.dollars(session.cost), "ui.muted" } }) or false
  return ui.column({
    ui.row({ ui.text({ { "Context", "ui.title" } }, { grow = true }), cost }),
    ui.text(bar),
  })
end

---@type vireo.Module
return {
  id = "vireo.context",
  tui = function(api)
    api.slots.register("sidebar_content", render, { order = 100 })
  end,
}
