---@meta
-- What vireo adds to Lua 5.4 for those used to LuaJIT.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

unpack = table.unpack
loadstring = load

---Works on signed 32-bit integers.
---@class vireo.Bit
---@field tobit fun(x: number): integer
---@field tohex fun(x: number, digits?: integer): string
---@field bnot fun(x: number): integer
---@field bswap fun(x: number): integer
---@field band fun(x: number, ...: number): integer
---@field bor fun(x: number, ...: number): integer
---@field bxor fun(x: number, ...: number): integer
---@field lshift fun(x: number, places: integer): integer
---@field rshift fun(x: number, places: integer): integer
---@field arshift fun(x: number, places: integer): integer
---@field rol fun(x: number, places: integer): integer
---@field ror fun(x: number, places: integer): integer
bit = {}
