-- The status line. When its items do not all fit, those of the lowest priority go first.

local ui, format = vireo.ui, vireo.format

local SPINNER = { "⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏" }
local SPINNER_STEP = 100
---From this share of the window on, the context figure is a warning.
local CROWDED = 0.8

local MODES = {
  n = { "NORMAL", "mode.normal" },
  no = { "NORMAL", "mode.normal" },
  i = { "INSERT", "mode.insert" },
  R = { "REPLACE", "mode.replace" },
  v = { "VISUAL", "mode.visual" },
  V = { "V-LINE", "mode.visual" },
  ["\22"] = { "V-BLOCK", "mode.visual" },
  c = { "COMMAND", "mode.command" },
  t = { "TERMINAL", "mode.insert" },
}

---@param editor vireo.EditorState
---@return vireo.Element
local function badge(editor)
  local name, style = MODES[editor.mode][1], MODES[editor.mode][2]
  if editor.resumes then
    local resumes = editor.resumes == "R" and "(replace)" or "(insert)"
    name = style == "mode.visual" and resumes .. " " .. name or resumes
  end
  return ui.text({ { " " .. name .. " ", style }, " " })
end

---@param priority integer
---@param text string|false|nil
---@param style? string
---@return vireo.Element|false
local function item(priority, text, style)
  return text and ui.text({ { text, style } }, { priority = priority }) or false
end

---@param status vireo.Status
---@return vireo.Element|false
local function activity(status)
  if status.kind == "idle" then
    return false
  elseif status.kind == "waiting" or status.kind == "limited" then
    return ui.text({
      { status.kind, status.kind == "waiting" and "ui.approval" or "level.warning" },
    })
  end
  local frame = SPINNER[math.floor(status.elapsed / SPINNER_STEP) % #SPINNER + 1]
  local doing = status.kind == "compacting" and " compacting " or " "
  return ui.text({
    { frame, "ui.accent" },
    { doing .. format.duration(status.elapsed), "ui.muted" },
  })
end

---@param used integer
---@param window? integer
---@return vireo.Element|false
local function context(used, window)
  if not window then
    return item(3, used > 0 and format.count(used) .. " tokens", "ui.muted")
  end
  local style = used >= window * CROWDED and "level.warning" or "ui.muted"
  return item(3, format.count(used) .. "/" .. format.count(window), style)
end

---@return vireo.Element
local function render()
  local state = vireo.state
  local editor, model, status, attention =
    state.editor(), state.model(), state.status(), state.attention()
  local session = state.session()
  local cost = session and session.cost
  -- The inbox also holds the request that is on screen.
  local inbox = attention.inbox - (status.kind == "waiting" and 1 or 0)
  local items = {
    model.agent == "build" and item(1, model.agent, "ui.muted")
      or item(8, model.agent, "ui.accent"),
    item(6, model.name) or item(6, not model.searching and "no model", "level.warning"),
    item(2, model.account ~= "default" and model.account, "ui.muted"),
    item(1, model.effort, "ui.muted"),
    item(
      8,
      model.permission_mode,
      model.permission_mode == "full-access" and "level.warning" or "ui.muted"
    ),
    item(7, (state.branch() or ""):match("^vireo/(.+)"), "ui.accent"),
    item(4, attention.errors > 0 and ":checkhealth", "level.error"),
    ui.text("", { grow = true, width = 2 }),
    item(8, attention.waiting > 0 and attention.waiting .. " other waiting", "ui.approval"),
    item(6, inbox > 0 and "inbox " .. inbox, "level.info"),
    item(7, editor.pending, "ui.key_hint"),
    item(5, editor.search, "ui.muted"),
    item(5, editor.recording and "recording @" .. editor.recording, "level.warning"),
    activity(status),
    item(0, status.queued > 0 and status.queued .. " queued", "ui.muted"),
    context(session and session.context_tokens or 0, model.context_window),
    item(2, cost and format.dollars(cost), "ui.muted"),
  }
  return ui.row(
    { badge(editor), ui.row(items, { separator = " · ", grow = true }), " " },
    { grow = true }
  )
end

---@type vireo.Module
return {
  id = "vireo.statusline",
  tui = function(api)
    api.slots.register("statusline", render)
  end,
}
