-- Random keys, among them commands that use the API at random. Nothing may bring vireo down.
-- Usage: vireo -l random.lua SEED ROUNDS

local t = require("support")
local seed, rounds = ...
math.randomseed(tonumber(seed))

local KEYS = {}
local all = [[
  <F1> <F2> <F3> <F4> <F5> <F6> <F1> <F2> <F3> <F4> <F5> <F6> <Esc> <Esc> <C-o> <C-v> <C-r> <BS>
  d c y > v V i A R o O I p x u . . 2 w j k $ 0 G f gv qa q @a J é <C-p> :%s/a/b/gc<CR> /a :
]]
for key in all:gmatch("%S+") do
  KEYS[#KEYS + 1] = key
end

local function keys(most)
  local chosen = {}
  for at = 1, math.random(most) do
    chosen[at] = KEYS[math.random(#KEYS)]
  end
  return table.concat(chosen)
end

local function index()
  return math.random(-2, 4)
end

local function position()
  return { math.random(4), math.random(0, 8) }
end

local function meddle()
  local lines = ({ {}, { "" }, { "é a" }, { "a", "\t日" } })[math.random(4)]
  local actions = {
    { vireo.input, keys(3) },
    { vireo.cmd, "normal " .. ({ "dd", "Aa", "vj", "u", "ggdG" })[math.random(5)] },
    { vireo.buf.set_lines, 0, index(), index(), lines },
    { vireo.buf.set_text, 0, index(), index(), index(), index(), lines },
    { vireo.buf.clear_undo, 0 },
    { vireo.win.set_cursor, 0, position() },
    { vireo.mode },
  }
  pcall(table.unpack(actions[math.random(#actions)]))
end

-- Keys that run keys can go on for ever, and a script has no time limit.
local calls = 0

local function meddling(result)
  return function()
    calls = calls + 1
    assert(calls < 30, "enough")
    meddle()
    return result and result()
  end
end

local function define(key, kind, result)
  local char = math.random(4) == 1
  vireo.command.register({ id = "my." .. kind, kind = kind, char = char, run = meddling(result) })
  vireo.keymap.set({ "", "!" }, key, { cmd = "my." .. kind })
end

for _ = 1, tonumber(rounds) do
  vireo.test.reset()
  define("<F1>", "action")
  define("<F2>", "operator")
  define("<F3>", "motion", function()
    return { to = position() }
  end)
  define("<F4>", "object", function()
    return { from = position(), to = position(), reach = "exclusive" }
  end)
  vireo.keymap.set({ "", "!" }, "<F5>", meddling())
  local two_keys = meddling(function()
    return keys(2)
  end)
  vireo.keymap.set({ "", "!" }, "<F6>", two_keys, { expr = true })

  calls = 0
  t.given("a b|é a\n\t日本 a\n\nlast a")
  -- A macro that plays itself would only end at the editor's own limit, which takes a while.
  vireo.input((keys(25):gsub("qa(.*)@a", "qa%1")))
  local row, col = table.unpack(vireo.win.get_cursor(0))
  assert(col <= #vireo.buf.get_lines(0, row - 1, row, true)[1])
  vireo.test.screen(40, 10)
end
print("survived")
