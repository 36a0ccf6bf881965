-- Tasks, timers, processes and the log, all on the host's few functions that wait.

local bridge = ...
local check, concat, create = bridge.check, table.concat, coroutine.create

local function add_tasks(api, bind)
  local resume, cancel, sleep = bind("resume"), bind("cancel"), api.sleep

  local function spawn(body, ...)
    local thread = create(body)
    resume(thread, ...)
    return function()
      return cancel(thread)
    end
  end

  function api.spawn(body, ...)
    check("spawn", "body", body, "function")
    return spawn(body, ...)
  end

  function api.defer_fn(body, milliseconds)
    check("defer_fn", "body", body, "function")
    check("defer_fn", "milliseconds", milliseconds, "number")
    return spawn(function()
      sleep(milliseconds)
      body()
    end)
  end

  function api.schedule(body)
    check("schedule", "body", body, "function")
    return api.defer_fn(body, 0)
  end

  function api.every(milliseconds, body)
    check("every", "milliseconds", milliseconds, "number")
    check("every", "body", body, "function")
    local wanted = true
    local stop = spawn(function()
      while wanted do
        sleep(milliseconds)
        body()
      end
    end)
    return function()
      wanted = false
      stop()
    end
  end
end

local SYSTEM_OPTIONS =
  { cwd = 1, env = 1, stdin = 1, stdout = 1, stderr = 1, text = 1, timeout = 1 }
---As `timeout` exits.
local TIMED_OUT = 124

---Takes in a process's output until it exits.
local function collect(next_news, id, opts)
  local kept = { stdout = {}, stderr = {} }
  while true do
    local stream, data, signal = next_news(id)
    if stream == "exit" then
      local result = { code = data, signal = signal }
      for name, chunks in pairs(kept) do
        result[name] = opts.text and concat(chunks):gsub("\r\n", "\n") or concat(chunks)
      end
      return result
    elseif type(opts[stream]) == "function" then
      opts[stream](nil, data)
    elseif opts[stream] ~= false then
      table.insert(kept[stream], data)
    end
  end
end

local function add_system(api, bind)
  function api.system(cmd, opts, on_exit)
    if type(opts) == "function" then
      opts, on_exit = nil, opts
    end
    check("system", "cmd", cmd, "table")
    check("system", "opts", opts, "table", "nil")
    check("system", "on_exit", on_exit, "function", "nil")
    opts = opts or {}
    for name in pairs(opts) do
      if not SYSTEM_OPTIONS[name] then
        error(("vireo.system: `opts` has no field `%s`"):format(name), 2)
      end
    end
    check("system", "opts.timeout", opts.timeout, "number", "nil")
    check("system", "opts.stdin", opts.stdin, "string", "table", "boolean", "nil")
    local started, id, pid = pcall(bind("process.start"), cmd, opts.cwd, opts.env)
    if not started then
      error("vireo.system: " .. id, 2)
    end

    local write, kill, job, waiters, result =
      bind("process.write"), bind("process.kill"), { pid = pid }, {}, nil
    if opts.stdin ~= true then
      write(
        id,
        type(opts.stdin) == "table" and concat(opts.stdin, "\n") .. "\n" or opts.stdin or ""
      )
      write(id, nil)
    end
    local timed_out = false
    local stop_clock = opts.timeout
      and api.defer_fn(function()
        timed_out = true
        kill(id, "sigkill")
      end, opts.timeout)

    api.spawn(function()
      local ok, ended = xpcall(collect, debug.traceback, bind("process.next"), id, opts)
      bind("process.close")(id)
      if stop_clock then
        stop_clock()
      end
      result = ok and ended or { code = 137, signal = 9, stdout = "", stderr = "" }
      result.code = timed_out and TIMED_OUT or result.code
      for _, thread in ipairs(waiters) do
        bind("wake")(thread)
      end
      if not ok then
        error(ended, 0)
      elseif on_exit then
        on_exit(result)
      end
    end)

    function job.wait()
      if not result then
        waiters[#waiters + 1] = coroutine.running()
        bind("park")()
      end
      return result
    end
    function job.write(_, data)
      return write(id, data)
    end
    function job.kill(_, signal)
      return kill(id, signal)
    end
    return job
  end
end

local function add_log(api, bind)
  api.log = {}
  for _, level in ipairs({ "debug", "info", "warn", "error" }) do
    api.log[level] = function(...)
      local values = table.pack(...)
      for at = 1, values.n do
        values[at] = type(values[at]) == "string" and values[at] or api.inspect(values[at])
      end
      return bind("log")(level, concat(values, " "))
    end
  end
end

bridge.part({ "spawn", "defer_fn", "schedule", "every" }, add_tasks)
bridge.part({ "system" }, add_system)
bridge.part({ "log" }, add_log)
