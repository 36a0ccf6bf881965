-- What the test scripts share. Each runs under `vireo -l`, and fails by raising an error.

local M = setmetatable({}, { __index = require("assertions") })

---Runs `body` on a fresh editor.
function M.test(name, body)
  vireo.test.reset()
  local ok, problem = xpcall(body, debug.traceback)
  if not ok then
    error(name .. ": " .. problem, 0)
  end
end

---Sets the text. `|` stands before the cursor.
function M.given(marked)
  local lines, cursor = {}, { 1, 0 }
  for line in (marked .. "\n"):gmatch("(.-)\n") do
    local bar = line:find("|", 1, true)
    lines[#lines + 1] = line:gsub("|", "")
    cursor = bar and { #lines, bar - 1 } or cursor
  end
  vireo.cmd("normal! \27")
  vireo.buf.set_lines(0, 0, -1, lines)
  vireo.buf.clear_undo(0)
  vireo.win.set_cursor(0, cursor)
end

function M.marked()
  local lines = vireo.buf.get_lines(0, 0, -1)
  local row, col = table.unpack(vireo.win.get_cursor(0))
  lines[row] = lines[row]:sub(1, col) .. "|" .. lines[row]:sub(col + 1)
  return table.concat(lines, "\n")
end

function M.check(before, keys, after)
  M.given(before)
  vireo.input(keys)
  if M.marked() ~= after then
    error(("%s gave %q, not %q"):format(keys, M.marked(), after), 2)
  end
end

function M.shows(text)
  return table.concat(vireo.test.screen(200, 40), "\n"):find(text, 1, true) ~= nil
end

return M
