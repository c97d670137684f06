// Converts between a subject's names and its path.

/**
 * In the order in which a path has them.
 * @type {Level[]}
 */
export const LEVELS = ["user", "group", "table", "namespace", "server"];

/** @type {(level: string, name: string) => string} */
export const segmentOf = (level, name) =>
    `${level}s/${name.replace(/[/%?# ]/g, encodeURIComponent)}`;

/**
 * The path as the server writes it, but for a table's long form.
 * @param {Names} names
 */
export const pathOf = (names) =>
    LEVELS.filter((level) => names[level])
        .map((level) => segmentOf(level, names[level] ?? ""))
        .join("/");

/**
 * A broken escape, which only an edit in SQL can leave, stays as it is.
 * @param {string} segment
 */
const decode = (segment) => segment.replace(/%(2F|25|3F|23|20)/g, decodeURIComponent);

/** @type {(path: string) => Names} */
export function namesOf(path) {
    const [folder, name, innerFolder, inner] = path.split("/").map(decode);
    return {
        [folder.slice(0, -1)]: name,
        ...(innerFolder && { [innerFolder.slice(0, -1)]: inner }),
    };
}

/** @param {string} path */
export const levelOf = (path) => /** @type {Level} */ (path.slice(0, path.indexOf("s/")));

/**
 * For people. Other escapes stay, so that no name can pass for another path.
 * @param {string} path
 */
export const readable = (path) => path.replaceAll("%20", " ");

/**
 * Whether a text that someone typed is a subject's path rather than a name.
 * @param {string} text
 */
export const isPath = (text) => /^(user|group|table|namespace|server|plan)s\/./.test(text);

/** @param {string} path */
export const isPlan = (path) => path.startsWith("plans/");

/**
 * A pattern that matches just this text.
 * @param {string} text
 */
export const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/**
 * Matches just these names. The server tries it on each of its buckets, so what names start with
 * in common is written once.
 * @type {(names: Iterable<string>) => string}
 */
export function patternOf(names) {
    /** @type {Map<string, string[]>} */
    const restsByFirst = new Map();
    for (const name of names) {
        const [first = ""] = name;
        restsByFirst.set(first, [...(restsByFirst.get(first) ?? []), name.slice(first.length)]);
    }
    const branches = [...restsByFirst].map(
        ([first, rests]) => first && literal(first) + patternOf(rests),
    );
    return branches.length > 1 ? `(?:${branches.join("|")})` : branches.join("");
}
