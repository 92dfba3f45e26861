// Makes `Date` report another date, also in the contexts that Jest makes. The clock keeps running.
const vm = require("vm");

const shift = `{
  const Real = Date;
  const real = Real.now;
  const now = () => real() + ${Math.round(1000 * Number(process.env.TRIAGE_CLOCK_SHIFT))};
  Real.now = now;
  globalThis.Date = Real.prototype.constructor = new Proxy(Real, {
    construct: (kind, given, target) => Reflect.construct(kind, given.length ? given : [now()], target),
    apply: () => new Real(now()).toString(),
  });
}`;

vm.runInThisContext(shift);
const createContext = vm.createContext;
vm.createContext = (...given) => {
  const context = createContext(...given);
  vm.runInContext(shift, context);
  return context;
};
