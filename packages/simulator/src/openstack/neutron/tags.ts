import { isObject } from '../fields.ts';
import { created, noContent, ok, refuse, type Call, type Reply, type Router } from '../http.ts';
import type { Infrastructure } from '../infrastructure.ts';
import { repeatsInDatabase } from '../lists.ts';
import type { Owned } from '../records.ts';
import {
  findOwn,
  forbidden,
  invalidInput,
  isRevised,
  revise,
  serverError,
  staleRevision,
  type Kind,
} from './resource.ts';

/** Serves the tag calls below the collection at `path`. */
export function serveTags<T extends Owned>(
  world: Infrastructure,
  router: Router,
  path: string,
  kind: Kind<T>,
): void {
  const { behaviour } = world;
  const own = (call: Call) => {
    if (!world.hasExtension('standard-attr-tag'))
      refuse(404, 'The resource could not be found.', 'HTTPNotFound');
    // From Neutron 26 the policy check runs first, and crashes on a resource that is not there.
    if (behaviour.neutronRelease >= 26 && !kind.table.get(call.id)) serverError();
    return findOwn(kind, call.id, call);
  };
  const checkLength = (tag: string) => {
    const most = behaviour.neutronTagLength;
    if (tag.length > most) invalidInput(`'${tag}' exceeds maximum length of ${most}`);
  };
  const set = (call: Call, tags: unknown, reply: Reply) => {
    const record = own(call);
    if (!Array.isArray(tags) || tags.some((tag) => typeof tag !== 'string'))
      invalidInput('Invalid tags body');
    const list = tags as string[];
    list.forEach(checkLength);
    if (new Set(list).size < list.length) invalidInput(`Duplicate items in the list: '${list.join(', ')}'`);
    if (behaviour.forbidTags && !call.instant) forbidden('rule:update_tags');
    if (behaviour.neutronRelease >= 26 && list.length > 50)
      refuse(400, 'Bad request: The number of tags exceed the per-resource limit of 50.', 'BadRequest');
    if (repeatsInDatabase(list))
      refuse(409, 'Failed to create a duplicate Tag.', 'NeutronDbObjectDuplicateEntry');
    if (staleRevision(world, record, call)) serverError();
    record.tags = list;
    if (isRevised(record)) revise(record);
    return reply;
  };
  const others = (call: Call) => own(call).tags.filter((tag) => tag !== call.child);
  router.on('GET', `${path}/{id}/tags`, (call) => ok({ tags: own(call).tags }));
  router.on('PUT', `${path}/{id}/tags`, (call) =>
    set(call, isObject(call.body) ? call.body.tags : undefined, ok(call.body)),
  );
  router.on('DELETE', `${path}/{id}/tags`, (call) => set(call, [], noContent));
  router.on('PUT', `${path}/{id}/tags/{child}`, (call) =>
    set(call, [...others(call), call.child], created(null)),
  );
  const show = (call: Call) => {
    if (world.hasExtension('standard-attr-tag')) checkLength(call.child);
    return own(call).tags.includes(call.child)
      ? noContent
      : refuse(404, `Tag ${call.child} could not be found.`, 'TagNotFound');
  };
  router.on('GET', `${path}/{id}/tags/{child}`, show);
  router.on('DELETE', `${path}/{id}/tags/{child}`, (call) => set(call, others(call), show(call)));
}
