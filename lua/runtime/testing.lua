-- Runs one file of `vireo plugin test`, as a script. The scripted model is reached through two files.

local home = os.getenv("HOME")
local test = dofile(home .. "/assertions.lua")
local PATIENCE, WIDTH, HEIGHT = 10000, 120, 40
local REPLY = { text = "string", tool = "string", args = "table", error = "string" }

local function screen(opts)
  local rows = vireo.test.screen(opts.width or WIDTH, opts.height or HEIGHT)
  return table.concat(rows, "\n")
end

local function on_screen(opts)
  return "; the screen is:\n" .. screen(opts):gsub("\n *│ *%f[\n]", "\n"):gsub("\n\n\n+", "\n\n")
end

function test.reply(reply)
  reply = type(reply) == "string" and { text = reply } or reply
  if type(reply) ~= "table" or not (reply.text or reply.tool or reply.error) then
    error("a reply is a string, { text }, { tool, args } or { error }", 2)
  end
  for name, value in pairs(reply) do
    if REPLY[name] ~= type(value) then
      error(("a reply takes no %s as `%s`"):format(type(value), name), 2)
    end
  end
  local file = assert(io.open(home .. "/replies", "a"))
  file:write(vireo.json.encode(reply), "\n")
  file:close()
end

function test.requests()
  local requests, file = {}, io.open(home .. "/requests")
  if file then
    -- The last line may be on its way.
    for line in file:read("a"):gmatch("(.-)\n") do
      requests[#requests + 1] = vireo.json.decode(line)
    end
    file:close()
  end
  return requests
end

function test.send(text)
  local session, has_paused, subscriptions = nil, false, {}
  local function pause(event)
    has_paused = has_paused or event.session == session
  end
  local function begin(event)
    session = session or event.session
  end
  for name, handler in pairs({
    turn_started = begin,
    turn_ended = pause,
    asked = pause,
    questioned = pause,
  }) do
    subscriptions[#subscriptions + 1] = vireo.event.on(name, handler)
  end
  local lines = {}
  for line in (text .. "\n"):gmatch("(.-)\n") do
    lines[#lines + 1] = line
  end
  vireo.command.trigger("focus.insert")
  vireo.buf.set_lines(0, 0, -1, lines)
  vireo.command.trigger("prompt.send")
  vireo.wait(6 * PATIENCE, function()
    return has_paused
  end)
  for _, unsubscribe in ipairs(subscriptions) do
    unsubscribe()
  end
  if not has_paused then
    error("the turn did not " .. (session and "end" or "start") .. on_screen({}), 2)
  end
  -- Only a request that has been on screen can be answered.
  screen({})
end

function test.expect(text, opts)
  opts = opts or {}
  local function is_shown()
    return screen(opts):find(text, 1, true) ~= nil
  end
  if not is_shown() and not vireo.wait(opts.timeout or PATIENCE, is_shown) then
    error(("waited for %q"):format(text) .. on_screen(opts), 2)
  end
end

for name, member in pairs(test) do
  vireo.test[name] = member
end

-- The answer comes once the server halves have started.
assert(vireo.client.request("plugin.list"))
local listed = 0
for _, plugin in ipairs(vireo.plugins.list()) do
  if plugin.error then
    error(("the plugin %s did not start"):format(plugin.id), 0)
  end
  listed = listed + (plugin.source == "builtin" and 0 or 1)
end
if listed < tonumber(arg[2]) then
  error("a plugin was skipped", 0)
end

local file = arg[1]
rawset(_G, "arg", { [0] = file })
return assert(loadfile(file))()
