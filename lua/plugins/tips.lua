-- The first keys to know, on the home screen.

local TIPS = {
  { "prompt.send", "send" },
  { "insert.newline", "new line" },
  { "palette.open", "find a command" },
  { "session.pick", "open a session" },
  { "model.pick", "pick a model" },
  { "model.connect", "connect a provider" },
  { "help.tutor", "learn vireo in 5 minutes" },
  { "app.interrupt", "interrupt; twice to quit" },
}

---@return vireo.Element
local function render()
  local keys, meanings = {}, {}
  for _, tip in ipairs(TIPS) do
    local key = vireo.keymap.print(tip[1])
    if key then
      keys[#keys + 1], meanings[#meanings + 1] = key, tip[2]
    end
  end
  local ui = vireo.ui
  local names = ui.text({ { table.concat(keys, "\n"), "ui.key_hint" } })
  -- The height is fixed, so that what follows holds still as modes change.
  return ui.row({ names, table.concat(meanings, "\n") }, { separator = "  ", height = #TIPS })
end

---@type vireo.Module
return {
  id = "vireo.tips",
  tui = function(api)
    api.slots.register("home_bottom", render)
  end,
}
