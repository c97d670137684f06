// An edit as the parts of a quota that it changes, so that the rest is never written back.

/** @typedef {Record<string, unknown>} Parts by field, or for limits by layer and type */

const LAYERS = ["limits", "shadow"];
const FIELDS = ["override", "bypass", "plan", "weight"];

/** @type {(quota: object | null) => Parts} */
function partsOf(quota) {
    const fields = /** @type {Record<string, object | undefined>} */ (quota ?? {});
    const types = LAYERS.flatMap((layer) =>
        Object.entries(fields[layer] ?? {}).map(([type, limits]) => [`${layer} ${type}`, limits]),
    );
    return Object.fromEntries([...types, ...FIELDS.map((field) => [field, fields[field] || null])]);
}

/** @type {(before: object | null, after: object | null) => string[]} */
export function changedParts(before, after) {
    const [old, fresh] = [partsOf(before), partsOf(after)];
    return Object.keys({ ...old, ...fresh }).filter(
        (key) => JSON.stringify(old[key]) !== JSON.stringify(fresh[key]),
    );
}

/**
 * The body of the PATCH that turns one into the other.
 * @type {(before: object, after: object) => object}
 */
export function patchBetween(before, after) {
    const fresh = partsOf(after);
    /** @type {Record<string, unknown>} */
    const patch = {};
    for (const key of changedParts(before, after)) {
        const [field, type] = key.split(" ");
        const value = fresh[key] ?? null;
        patch[field] = type ? Object.assign(patch[field] ?? {}, { [type]: value }) : value;
    }
    return patch;
}
