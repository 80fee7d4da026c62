export const SETUP = {
  grains: { os: 'Debian', os_family: 'Debian', osmajorrelease: 12, roles: ['db', 'web'], both: { g: 1 } },
  config: { shared: { o: 1 }, 'my.host': 'h' },
  pillar: {
    'p.sls': 'app: {port: 80, empty: null, sub: {z: 1, a: 2}, l: [{k: v}]}\nshared: {p: 1}\nboth: {p: 1}\nrole: web\n',
  },
  states: { 'f/defaults.yaml': 'a: {b: 1}\n', 'f/init.sls': '', 'f/sub/deep.sls': '', 'f/t.yaml': 'n: {{ n + 1 }}\n' },
}

/** Each expression, and what Salt prints for it. */
export const CASES = [
  ["salt.random.shadow_hash('ab', 'pw', 'sha256')", '$5$ab$QC5GKcE5kgMGJf0sNCzrqT/sGcwXhEWAp4Sxjx2lFJA'],
  ['salt.user.info(None)', '{}'],
  ["dict.fromkeys(['b', 'a', 'b'], 0)", "{'b': 0, 'a': 0}"],
  [
    "[salt.pillar.get('no'), salt.pillar.get('no', None), salt.pillar.get('app:empty', 'd'), salt.pillar.get('app:l:k')]",
    "['', None, None, 'v']",
  ],
  ["salt.pillar.get('app:sub', {'q': 0, 'a': 0}, merge=True)", "{'q': 0, 'a': 2, 'z': 1}"],
  ["salt.pillar.get('app:l', [1], merge=True)", "[1, {'k': 'v'}]"],
  ["salt.pillar.get('app', {'l': [1]}, merge=True, merge_nested_lists=True).l", "[1, {'k': 'v'}]"],
  ["salt.pillar.get('app|port', delimiter='|')", '80'],
  ["salt.pillar.item('app:port', 'no', default=0)", "{'app:port': 80, 'no': 0}"],
  ["salt['pillar.keys']('app:sub')", "['z', 'a']"],
  ["salt.pillar.obfuscate('app:l')", "{'app:l': [{'k': '<str>'}]}"],
  ["salt.pillar.filter_by({'w*': 1, 'default': 2}, 'role')", '1'],
  [
    "[salt.config.get('os'), salt.config.get('shared'), salt.config.get('shared:p'), salt.config.get('no')]",
    "['Debian', {'o': 1}, 1, '']",
  ],
  ["salt.config.get('shared', merge='recurse')", "{'p': 1, 'o': 1}"],
  ["salt.config.get('both', merge='overwrite')", "{'g': 1}"],
  ["salt.config.get('both', omit_grains=True)", "{'p': 1}"],
  [
    "[salt.config.get('renderer'), salt.config.get('hash_type'), salt.config.get('timeout', 'd')]",
    "['jinja|yaml', 'sha256', 'd']",
  ],
  [
    "[salt.config.option('my.host'), salt.config.option('mysql.host'), salt.config.option('my.*', wildcard=True)]",
    "['h', '', {'my.host': 'h'}]",
  ],
  ["salt.config.merge('shared')", "{'p': 1, 'o': 1}"],
  ["salt.config.dot_vals('my')", "{'my.host': 'h'}"],
  [
    "salt.grains.filter_by({'d': {'a': 1, 'n': {'x': 1} }, 'Deb*': {'n': {'y': 2} } }, base='d', merge={'a': 3})",
    "{'a': 3, 'n': {'x': 1, 'y': 2}}",
  ],
  [
    "[salt.grains.filter_by({'Nope': 1}), salt.grains.filter_by({12: 'int key'}, grain='osmajorrelease')]",
    "[None, 'int key']",
  ],
  [
    "[salt.grains.filter_by({'mine': {'a': 1} }, default='mine', merge=none), salt.grains.filter_by({'Nope': 1}, merge={'m': 1})]",
    "[{'a': 1}, {'m': 1}]",
  ],
  ["salt.grains.filter_by({'web': 1, 'db': 2}, 'roles')", '2'],
  ["salt.grains.filter_by({'default': {'a': 1} }, merge=salt.pillar.get('no'))", "{'a': 1}"],
  ["salt.grains.filter_by({'Debian': None, 'default': 0})", '0'],
  ["[salt.grains.filter_by(table, merge={'b': 2}), table][1]", "{'Debian': {'a': 1, 'b': 2}}"],
  [
    "[salt.grains.get('roles:1'), salt.grains.has_value('both:g'), salt.grains.equals('osmajorrelease', '12')]",
    "['web', True, True]",
  ],
  ["salt.grains.item('id', 'no', sanitize=True)", "{'id': 'MINION.DOMAINNAME', 'no': ''}"],
  ["[salt.defaults.merge(table, {'Debian': {'b': 2} }), table][1]", "{'Debian': {'a': 1, 'b': 2}}"],
  ["[salt.defaults.merge(table, {'x': 1}, in_place=False), table][1]", "{'Debian': {'a': 1}}"],
  ["salt['defaults.update']({'a': {'l': [2]}, 'b': None}, {'l': [1]})", "{'a': {'l': [1, 2]}, 'b': {'l': [1]}}"],
  ["salt.defaults.get('f:a:b')", '1'],
  ["salt.slsutil.merge({'l': [1, 2]}, {'l': [2, 3]}, merge_lists=True)", "{'l': [1, 2, 3]}"],
  [
    "[salt.slsutil.merge(table, {'x': 1}), salt['slsutil.update'](table, {'y': 1}), table][2]",
    "{'Debian': {'a': 1}, 'y': 1}",
  ],
  ["salt.slsutil.merge_all([{'a': 1}, {'b': 2}, {'a': 3}])", "{'a': 3, 'b': 2}"],
  ["salt.slsutil.renderer('salt://f/t.yaml', n=1).n", '2'],
  ["salt.slsutil.serialize('yaml', salt.pillar.get('app:sub'), default_flow_style=False)", 'a: 2\nz: 1'],
  [
    "[salt.slsutil.serialize('yaml', 'x'), salt.slsutil.serialize('json', {'b': 1, 'a': 'é'})]",
    `['x', '{"b": 1, "a": "é"}']`,
  ],
  ["salt.slsutil.deserialize('json', '[1.0]')", '[1.0]'],
  [
    "[salt.slsutil.file_exists('f/init.sls'), salt.slsutil.dir_exists('f/sub'), salt.slsutil.path_exists('g')]",
    '[True, True, False]',
  ],
  ["salt.slsutil.findup('f/sub', ['nope', 'defaults.yaml'])", 'f/defaults.yaml'],
  ["salt.slsutil.boolstr([], 'on', 'off')", 'off'],
  [
    "salt.slsutil.banner(width=17, commentchar='//', borderchar='-', title='Ab', text='one well-known thing')",
    '//-------------//\n//             //\n//      Ab     //\n//             //\n// one well-   //\n// known thing //\n//-------------//',
  ],
  [
    "[salt.match.compound('web* and I@role:web'), salt.match.compound('web*', 'db1'), salt.match.grain('no:such')]",
    '[True, False, False]',
  ],
  ["salt.match.filter_by({'db*': 1, 'G@roles:web': {'a': 1} }, merge={'b': 2})", "{'a': 1, 'b': 2}"],
  ["salt.match.filter_by({'default': 1, 'roles:db': 2}, 'grain')", '2'],
  ["salt.match.search_by({'x': ['db*'], 'y': ['web*']})", "['y']"],
  [
    "[salt.cp.list_states(), salt.cp.list_master(prefix='f/sub'), salt.cp.list_master_dirs(prefix='f')]",
    "[['f', 'f.sub.deep'], ['f/sub/deep.sls'], ['f', 'f/sub']]",
  ],
  [
    "[salt.cp.get_file_str('salt://f/defaults.yaml'), salt.cp.get_file_str('salt://none')]",
    String.raw`['a: {b: 1}\n', False]`,
  ],
  ["salt.log.debug('x')", 'True'],
  [
    "[salt.hashutil.digest('a'), salt.hashutil.base64_encodestring('é'), salt.hashutil.base64_b64decode('/w==')]",
    String.raw`['0cc175b9c0f1b6a831c399e269772661', 'w6k=\n', b'\xff']`,
  ],
  [
    "salt.hashutil.hmac_signature('get salted', 'shared secret', 'eBWf9bstXg+NiP5AOwppB5HMvZiYMPzEM9W5YMm/AmQ=')",
    'True',
  ],
  ["salt.hashutil.github_signature('a', 'b', 'sha1=00')", 'False'],
  [
    "[salt.random.seed(1000), salt.random.rand_int(1, 1000, 'abc'), salt.random.get_str(3, chars='x')]",
    "[840, 791, 'xxx']",
  ],
  [
    '[salt.test.arg(1, a=2), salt.test.arg_type(1.0).args, salt.test.fib(90)[0]]',
    `[{'args': (1,), 'kwargs': {'a': 2}}, ["<class 'float'>"], 2880067194370816120]`,
  ],
  [
    "[salt.network.calc_net('10.1.2.3', '255.255.0.0'), salt.network.calc_net('2001:db8:0:0:1::1/64')]",
    "['10.1.0.0/16', '2001:db8::/64']",
  ],
  [
    "salt.network.convert_cidr('10.0.0.5/30')",
    "{'network': '10.0.0.4', 'netmask': '255.255.255.252', 'broadcast': '10.0.0.7'}",
  ],
  [
    "[salt.network.ip_in_subnet('10.0.0.1', '10.0.0.0/8'), salt.network.ip_in_subnet('::1', '0.0.0.0/0'), salt.network.ip_in_subnet('10.0.0.1', '10.0.0.1/8')]",
    '[True, False, False]',
  ],
  [
    "[salt.network.is_private('172.31.0.1'), salt.network.is_private('172.32.0.1'), salt.network.is_loopback('::1'), salt.network.reverse_ip('10.0.0.1')]",
    "[True, False, True, '1.0.0.10.in-addr.arpa']",
  ],
  [String.raw`salt.dnsutil.parse_hosts(hosts='# x\n10.0.0.1 a b\n10.0.0.1 c')`, "{'10.0.0.1': ['a', 'b', 'c']}"],
]

export const templateOf = (expression: string) => `{% set table = {'Debian': {'a': 1} } %}{{ ${expression} }}`
