-- In the interface, the terminal is not a script's: what it writes becomes a notice, it reads
-- nothing, and so it is with the programs that it starts.

local bridge = ...
local write, look_up = bridge.bind("write"), bridge.bind("interrupted")

local function replace(library, members)
  for name, value in pairs(members) do
    library[name] = value
  end
end

io.input("/dev/null")
io.output("/dev/null")
local screen = io.output()
local methods = getmetatable(screen).__index
local write_file, popen, execute, loadfile = methods.write, io.popen, os.execute, loadfile

function methods.write(file, ...)
  -- The real method still checks the arguments.
  if file == screen and write_file(file, ...) then
    write(table.concat({ ... }))
    return file
  end
  return write_file(file, ...)
end

replace(io, {
  stdin = io.input(),
  stdout = screen,
  stderr = screen,
  write = function(...)
    return io.output():write(...)
  end,
  popen = function(command, mode)
    look_up()
    local unused = mode == "w" and ">/dev/null" or "</dev/null"
    return popen("exec " .. unused .. " 2>/dev/null; " .. command, mode)
  end,
})

replace(os, {
  execute = function(command)
    look_up()
    return execute(command and "exec </dev/null >/dev/null 2>&1; " .. command)
  end,
})

replace(_G, {
  print = function(...)
    local values = table.pack(...)
    for at = 1, values.n do
      values[at] = tostring(values[at])
    end
    write(table.concat(values, " ") .. "\n")
  end,
  -- With no name, these two would read the keyboard.
  loadfile = function(name, ...)
    return loadfile(name or "/dev/null", ...)
  end,
  dofile = function(name)
    return assert(loadfile(name or "/dev/null"))()
  end,
})
