local t = vireo.test

local function check(text, keys, wanted)
  vireo.input("<Esc>")
  vireo.buf.set_lines(0, 0, -1, { text })
  vireo.input("0" .. keys)
  t.equal(vireo.buf.get_lines(0, 0, -1), { wanted })
end

check("one two", "ysiw)W.", "(one) (two)")
check("one two", "ysw[", "[ one ] two")
check("  one two", "yss`", "  `one two`")
check("one two", "wveS'", "one 'two'")
check("f(a) g(b)", "fads)fb.", "fa gb")
check('say "it" now', 'fics"}', "say {it} now")
check("one two", "ysiw)u", "one two")
check("no pair", "ds)", "no pair")
