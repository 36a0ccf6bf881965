---@meta
-- What both VMs have, for lua-language-server. docs/plugins.md is the guide.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---What a plugin's file returns: `tui` or `server`, never both.
---@class vireo.Module
---@field id? string one word, such as `"acme.notes"`. A package's name unless given
---@field tui? fun(api: vireo.Api, options: table, meta: vireo.Meta)
---@field server? fun(api: vireo.Api, options: table, meta: vireo.Meta)

---What is known of a plugin as it starts. Times are milliseconds since 1970.
---@class vireo.Meta
---@field state "first"|"updated"|"same" whether it is new, has changed, or is as it was last loaded
---@field id string
---@field source "builtin"|"file"|"git"
---@field spec string as the config has it
---@field target string its file or folder
---@field requested? string the version that the spec asks for
---@field version? string the version in its manifest
---@field modified? integer when a path last changed
---@field first_time integer
---@field last_time integer
---@field time_changed integer
---@field load_count integer
---@field fingerprint string differs whenever it has changed

---@class vireo.SystemOptions
---@field cwd? string
---@field env? table<string, string|number> added to vireo's own
---@field stdin? string|string[]|true what it reads, or `true` to leave that to `write`
---@field stdout? fun(error: nil, data: string)|false takes the output as it comes, or drops it
---@field stderr? fun(error: nil, data: string)|false
---@field text? boolean turn CRLF into LF
---@field timeout? number milliseconds until it is killed, and its code is 124

---@class vireo.Exit
---@field code integer
---@field signal integer 0 unless one ended it
---@field stdout string
---@field stderr string

---@class vireo.Job
---@field pid integer
---@field wait fun(self: vireo.Job): vireo.Exit waits for its end
---@field write fun(self: vireo.Job, data: string?) nil closes its input
---@field kill fun(self: vireo.Job, signal?: integer|"sigterm"|"sigint"|"sighup"|"sigkill")

---@class vireo.HttpOptions
---@field method? string `"GET"`, or `"POST"` if there is a body
---@field headers? table<string, string>
---@field body? string
---@field timeout? number milliseconds for all of it; 30,000 unless given

---@class vireo.HttpResponse
---@field status integer
---@field headers table<string, string> by names in lower case
---@field body string

---The API. In a plugin it is also the global `vireo`.
---@class vireo.Api
vireo = {}

---Variables that all Lua shares. `mapleader` and `maplocalleader` are the options `leader` and `localleader`.
---@type table<string, any>
vireo.g = {}

---JSON's `null`.
---@type any
vireo.NIL = true

---A table that is `{}` in JSON, where a plain empty one is `[]`.
---@return table
function vireo.empty_dict() end

---A value, written out for a person to read.
---@param value any
---@param opts? { depth?: integer }
---@return string
function vireo.inspect(value, opts) end

---Runs a function as a task of its own, until it ends or first waits.
---@param body function
---@param ... any
---@return fun() cancel
function vireo.spawn(body, ...) end

---Waits.
---@param milliseconds number
function vireo.sleep(milliseconds) end

---Runs a function once, later.
---@param body fun()
---@param milliseconds number
---@return fun() cancel
function vireo.defer_fn(body, milliseconds) end

---Runs a function as soon as the code in hand is done.
---@param body fun()
---@return fun() cancel
function vireo.schedule(body) end

---Runs a function again and again, until it is cancelled or fails.
---@param milliseconds number
---@param body fun()
---@return fun() cancel
function vireo.every(milliseconds, body) end

---Starts a program, with no shell. It and all that it starts end with the plugin.
---@param cmd string[]
---@param opts? vireo.SystemOptions
---@param on_exit? fun(exit: vireo.Exit)
---@return vireo.Job
function vireo.system(cmd, opts, on_exit) end

vireo.app = {}

---@type string
vireo.app.version = ""

vireo.event = {}

---Sends a message to this plugin's other half, or between `init.lua` and `server.lua`. In the tui VM it waits for the answer.
---@param name string
---@param data? any what JSON can hold, in at most 1 MiB
---@return any answer
---@return string? error
function vireo.event.send(name, data) end

---Takes the other half's messages of that name. In the server VM the latest handler wins, and what it returns is the answer.
---@param name string
---@param handler fun(data: any): any
---@return fun() unsubscribe
function vireo.event.receive(name, handler) end

---Each of these waits, and gives nil and a message if it fails. A relative path starts from the directory that vireo runs in.
vireo.fs = {}

---@param path string a file of at most 64 MB
---@return string? bytes
---@return string? error
function vireo.fs.read(path) end

---Replaces a file at one stroke, or makes it.
---@param path string
---@param text string
---@param opts? { append?: boolean }
---@return true?
---@return string? error
function vireo.fs.write(path, text, opts) end

---@param path string
---@return { name: string, type: "file"|"directory"|"link"|"other" }[]? entries in order
---@return string? error
function vireo.fs.list(path) end

---@param path string
---@return { type: "file"|"directory"|"other", size: integer, modified: integer }?
---@return string? error
function vireo.fs.stat(path) end

---Makes a folder, with its parents.
---@param path string
---@return true?
---@return string? error
function vireo.fs.mkdir(path) end

---@param from string
---@param to string
---@return true?
---@return string? error
function vireo.fs.rename(from, to) end

---@param path string
---@param opts? { recursive?: boolean }
---@return true?
---@return string? error
function vireo.fs.remove(path, opts) end

vireo.http = {}

---Waits for an answer of at most 64 MB. Any status is an answer.
---@param url string
---@param opts? vireo.HttpOptions
---@return vireo.HttpResponse?
---@return string? error
function vireo.http.request(url, opts) end

vireo.json = {}

---@param value any
---@return string json on one line, with its keys in order
function vireo.json.encode(value) end

---@param text string
---@return any
function vireo.json.decode(text) end

vireo.lifecycle = {}

---`aborted` turns true when the plugin begins to unload.
---@type { aborted: boolean }
vireo.lifecycle.signal = { aborted = false }

---Adds a cleanup. They run last first and may wait, within 5 seconds for all of a plugin's.
---@param cleanup fun()
---@return fun() forget
function vireo.lifecycle.on_dispose(cleanup) end

---Each writes its values as a line of vireo's log file.
vireo.log = {}

---@param ... any
function vireo.log.debug(...) end

---@param ... any
function vireo.log.info(...) end

---@param ... any
function vireo.log.warn(...) end

---@param ... any
function vireo.log.error(...) end
