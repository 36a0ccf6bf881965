---@meta
-- What the tui VM has for sessions, events and other plugins, for lua-language-server.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---@class vireo.Plugin
---@field id string
---@field source "builtin"|"file"|"git"
---@field spec string
---@field version? string
---@field enabled boolean whether it is wanted
---@field active boolean whether it is running
---@field lazy boolean whether it waits for one of its triggers
---@field error? string why it is not running
---@field load_ms number

---A path or a git package. With `keys`, `commands` or `events` it starts on the first of those.
---With a `scope`, its path and its lockfile are those of that config.
---@alias vireo.Spec string|{ spec: string, options?: table, keys?: string[], commands?: string[], events?: string[], scope?: "user"|"project" }

vireo.client = {}

---Asks the engine, and waits. A request that needs a `directory` is given this one.
---@param name string such as `"session.list"`
---@param params? table
---@return any reply `true` if it says nothing, and nil if it is refused
---@return string? error
---@return string? code such as `"session-not-found"`
function vireo.client.request(name, params) end

---@class vireo.Workspace
---@field name string `"main"` for the project's own checkout
---@field root string
---@field directory string where a session begins in it
---@field current boolean whether the session on screen is in it
---@field branch? string
---@field changed integer files with changes that are not committed
---@field ahead integer commits that `main` lacks
---@field busy boolean whether a turn runs in it
---@field problem? string why git cannot tell what it holds

---The project's git worktrees. Each of these asks the engine, and outside a repository gives nil and
---why. To make, merge or remove one, request `"workspace.create"`, `".merge"` or `".remove"`.
vireo.workspace = {}

---That of the session on screen.
---@return vireo.Workspace?
---@return string? error
function vireo.workspace.current() end

---`main`, and then the others by name.
---@return vireo.Workspace[]?
---@return string? error
function vireo.workspace.list() end

---Shows a new session in a workspace, where later ones begin too.
---@param name string
---@return vireo.Workspace?
---@return string? error
function vireo.workspace.set(name) end

---As `vireo.client`, but a request that needs a `directory` is given that workspace's.
---@param name string
---@return { request: fun(name: string, params?: table): any, string?, string? }?
---@return string? error
function vireo.workspace.client(name) end

---One store for all plugins, which lasts between runs. Start your keys with your id.
vireo.kv = {}

---@param key string
---@param default? any
---@return any
function vireo.kv.get(key, default) end

---@param key string
---@param value any what JSON can hold, in at most 4 MB; nil removes it
function vireo.kv.set(key, value) end

---@param prefix? string
---@return string[] keys in order
function vireo.kv.keys(prefix) end

---Those that start or stop a plugin wait for it, and give true, or nil and why it failed.
vireo.plugins = {}

---@return vireo.Plugin[]
function vireo.plugins.list() end

---Starts a plugin, now and in later runs.
---@param id string
---@return true?
---@return string? error
function vireo.plugins.activate(id) end

---Stops a plugin, now and in later runs.
---@param id string
---@return true?
---@return string? error
function vireo.plugins.deactivate(id) end

---Stops a plugin, and starts it from its files as they are now.
---@param id string
---@return true?
---@return string? error
function vireo.plugins.reload(id) end

---Loads one more for this run. A relative path starts from the caller's folder.
---@param spec vireo.Spec
---@return true?
---@return string? error
function vireo.plugins.add(spec) end

---Fetches a plugin and lists it in the config, as `vireo plugin install` does. To load it, `add` its `spec`.
---@param spec string
---@param opts? { global?: boolean, force?: boolean }
---@return { name: string, spec: vireo.Spec, config: string, changed: boolean, trusted: boolean }?
---@return string? error
function vireo.plugins.install(spec, opts) end
