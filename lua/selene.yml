# conda-forge's builds of selene and StyLua read only Lua 5.1's syntax, so our Lua keeps to that.
# This adds what it uses of 5.4's library. lua-language-server checks the arguments.
base: lua51
globals:
  assert: { any: true }
  bit: { any: true }
  io.input: { any: true }
  io.output: { any: true }
  load: { any: true }
  loadfile: { any: true }
  math.maxinteger: { property: read-only }
  math.type: { any: true }
  package.searchers: { any: true }
  table.pack: { any: true }
  table.unpack: { any: true }
  vireo: { any: true }
  xpcall: { any: true }
  coroutine.isyieldable:
    args: []
