-- What authors who know Neovim's LuaJIT expect to find.

local bridge = ...

---Wraps to a signed 32-bit integer, as every result in `bit` is.
local function tobit(x)
  local bits = (math.tointeger(x) or math.floor(x % 0x100000000)) & 0xffffffff
  return bits < 0x80000000 and bits or bits - 0x100000000
end

local function unsigned(x)
  return tobit(x) & 0xffffffff
end

local function places(n)
  return tobit(n) & 31
end

local function folding(combine)
  return function(first, ...)
    local result = tobit(first)
    for at = 1, select("#", ...) do
      result = combine(result, tobit((select(at, ...))))
    end
    return result
  end
end

local bit = { tobit = tobit }

bit.band = folding(function(a, b)
  return a & b
end)

bit.bor = folding(function(a, b)
  return a | b
end)

bit.bxor = folding(function(a, b)
  return a ~ b
end)

function bit.bnot(x)
  return ~tobit(x)
end

function bit.lshift(x, n)
  return tobit(tobit(x) << places(n))
end

function bit.rshift(x, n)
  return tobit(unsigned(x) >> places(n))
end

function bit.arshift(x, n)
  return tobit(x) // (1 << places(n))
end

function bit.rol(x, n)
  return tobit(unsigned(x) << places(n) | unsigned(x) >> (32 - places(n)))
end

function bit.ror(x, n)
  return bit.rol(x, 32 - places(n))
end

function bit.bswap(x)
  return (string.unpack("<i4", string.pack(">i4", tobit(x))))
end

function bit.tohex(x, digits)
  digits = digits or 8
  local hex = (digits < 0 and "%08X" or "%08x"):format(unsigned(x))
  return hex:sub(9 - math.min(math.abs(digits), 8))
end

-- The rest of `debug` could switch off the hook that stops endless loops.
local debug = {}

function debug.traceback(message, level)
  if message ~= nil and type(message) ~= "string" then
    return message
  end
  local traceback = bridge.traceback(level or 1)
  return message and message .. "\n" .. traceback or traceback
end

for name, value in pairs({ bit = bit, debug = debug, loadstring = load, unpack = table.unpack }) do
  rawset(_G, name, value)
end
package.loaded.bit, package.loaded.debug = bit, debug
