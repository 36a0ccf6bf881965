-- The sidebar's panel of the agent's todo list. A long one is shown around the item in hand.

local ui = vireo.ui

local MOST = 10
local MARKS = {
  pending = { "· ", "ui.muted" },
  active = { "▸ ", "ui.accent" },
  done = { "✓ ", "level.success" },
}

---@return vireo.Element?
local function render()
  local todos, done, in_hand = vireo.state.todo(), 0, nil
  if #todos == 0 then
    return nil
  end
  for at, todo in ipairs(todos) do
    done = done + (todo.status == "done" and 1 or 0)
    in_hand = in_hand or todo.status ~= "done" and at or nil
  end
  local rows =
    { ui.text({ { "Todo", "ui.title" }, { (" %d/%d"):format(done, #todos), "ui.muted" } }) }
  local first = math.max(math.min((in_hand or #todos) - 2, #todos - MOST + 1), 1)
  for at = first, math.min(first + MOST - 1, #todos) do
    local text, status = todos[at].text:gsub("%s+", " "), todos[at].status
    local words = ui.text(
      { { text, status == "done" and "ui.muted" or nil } },
      { grow = true, wrap = at == in_hand }
    )
    rows[#rows + 1] = ui.row({ ui.text({ MARKS[status] }), words })
  end
  return ui.column(rows)
end

---@type vireo.Module
return {
  id = "vireo.todo",
  tui = function(api)
    api.slots.register("sidebar_content", render, { order = 400 })
  end,
}
