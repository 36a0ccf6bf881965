-- Replays every Nth case recorded from Neovim through the whole interface, and prints how many
-- passed and which did not.  Usage: vireo -l conformance.lua CASES N

local path, stride = ...

local function replay(case)
  vireo.test.reset()
  vireo.o.autocomplete, vireo.o.textwidth = false, case.textwidth or 0
  for _, it in ipairs(case.maps or {}) do
    vireo.keymap.set(it.mode, it.lhs, it.rhs, { nowait = it.nowait, remap = it.remap })
  end
  vireo.buf.set_lines(0, 0, -1, case.lines)
  vireo.buf.clear_undo(0)
  vireo.win.set_cursor(0, case.cursor)
  vireo.input(case.keys)

  local yanked, shape = vireo.register.get()
  return {
    cursor = vireo.win.get_cursor(0),
    lines = vireo.buf.get_lines(0, 0, -1),
    mode = vireo.mode(),
    register = { text = yanked, type = shape == "" and "v" or shape },
  }
end

local number, tally = 0, { passed = 0, failed = {} }
for line in io.lines(path) do
  number = number + 1
  if number % tonumber(stride) == 0 then
    local case = vireo.json.decode(line)
    if vireo.json.encode(replay(case)) == vireo.json.encode(case.expect) then
      tally.passed = tally.passed + 1
    else
      table.insert(tally.failed, case.id)
    end
  end
end
print(vireo.json.encode(tally))
