/** A browser with no more than a cookie jar. It follows no redirect. */
export function visitor(url, headers = {}) {
  const self = {
    cookie: '',
    csrf: '',
    async request(path, init = {}) {
      const response = await fetch(new URL(path, url), {
        redirect: 'manual',
        ...init,
        headers: { Cookie: self.cookie, ...headers, ...init.headers },
      });
      self.cookie = response.headers.get('Set-Cookie')?.split(';')[0] ?? self.cookie;
      const text = await response.text();
      self.csrf = /name="csrf" value="([^"]+)"/.exec(text)?.[1] ?? self.csrf;
      return { status: response.status, headers: response.headers, location: response.headers.get('Location'), text };
    },
    get: (path, init = {}) => self.request(path, init),
    post: (path, fields = {}, init = {}) =>
      self.request(path, { method: 'POST', body: new URLSearchParams({ csrf: self.csrf, ...fields }), ...init }),
    async use(link) {
      await self.get(link);
      const response = await self.post(link);
      await self.get('sign-in');
      return response;
    },
  };
  return self;
}

const SIGN_IN_LINK = /^http\S+\/sign-in\/\w+$/m;

export async function nextSignInLink(stack, person) {
  return SIGN_IN_LINK.exec((await stack.nextMail(({ to, text }) => to === person && SIGN_IN_LINK.test(text))).text)[0];
}

/** Signed in, as a person does it. */
export async function signedIn(stack, person) {
  const browser = visitor(stack.url);
  await browser.get('/sign-in');
  await browser.post('/sign-in', { email: person });
  await browser.use(await nextSignInLink(stack, person));
  return browser;
}
