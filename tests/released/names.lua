-- The part of names.py that only Lua can see. It runs as a script, and as `server.lua`.

local found = {}

local function add(kind, name)
  table.insert(found, kind .. " " .. name)
end

local function walk(kind, path, value)
  add(kind, path)
  for key, member in pairs(type(value) == "table" and value or {}) do
    walk(kind, path .. "." .. key, member)
  end
end

if vireo.hook then
  walk("lua-server", "vireo", vireo)
  for name in select(2, pcall(vireo.hook.on, "", print)):match("one of (.*), not"):gmatch('"(.-)"') do
    add("hook", name)
  end
  vireo.fs.write(os.getenv("HOME") .. "/server-names", table.concat(found, "\n"))
  return
end

walk("lua", "vireo", vireo)
walk("lua", "bit", bit)
for _, command in ipairs(vireo.command.list()) do
  add("command", command.id)
end
for _, plugin in ipairs(vireo.plugins.list()) do
  add("plugin", plugin.id)
end
for _, name in ipairs(vireo.theme.list()) do
  add("theme", name)
end
for token in pairs(vireo.theme.current()) do
  add("token", token)
end
for kind, page in pairs({ ex = "ex-commands", option = "options" }) do
  vireo.test.reset()
  vireo.cmd("help " .. page)
  for _, line in ipairs(vireo.buf.get_lines(0, 0, -1, false)) do
    local name = line:match("^%- `(.-)`")
    if name then
      add(kind, name)
    end
  end
end

-- No function lists the events that are no stored change, so each is tried.
local events =
  "mode focus text yank resize theme route delta status asked questioned answered deleted"
for name in events:gmatch("%a+") do
  if pcall(vireo.event.on, name, function() end) then
    add("event", name)
  end
end
print(table.concat(found, "\n"))
