"""The options that choose a benchmark's rows."""


def parsed(parser, rows, repeats):
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"all by default: {', '.join(rows)}")
    parser.add_argument("--repeats", type=int, default=repeats)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"there is no row {unknown.pop()}")
    options.rows = options.rows or list(rows)
    return options
