"""weir's way to each server: a proxy that can fail, and a login of its own that can be refused."""

import contextlib
import secrets

from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from tests.support.proxy import Proxy

PASSWORD = "fault-test-password"


class Access:
    restarts = 2

    def __init__(self, trial, server, port, proxy_port=0):
        self.server = server
        self.user = f"user_{secrets.token_hex(4)}"
        self.proxy = trial.stack.enter_context(Proxy(port, proxy_port))

    @contextlib.contextmanager
    def refusing(self):
        self.set_password("rotated-password")
        self.proxy.cut()  # a connection that has logged in would go on
        self.proxy.restore()
        yield
        self.set_password(PASSWORD)

    def restart(self):
        self.server.restart()


class SlowStartAccess(Access):
    restarts = 1


class KafkaAccess(Access):
    refusal = "uthentication"
    replicas = 1

    def __init__(self, trial, server):
        super().__init__(trial, server, server.port("PROXIED"), server.proxy_port)
        self.set_password(PASSWORD)

    def set_password(self, password):
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096)
        change = UserScramCredentialUpsertion(self.user, scram, password.encode())
        self.server.admin.alter_user_scram_credentials([change])[self.user].result()

    def endpoint(self, topic):
        login = {"mechanism": "SCRAM-SHA-256", "user": self.user, "password": PASSWORD}
        return {"url": f"kafka://127.0.0.1:{self.proxy.port}/{topic}", "sasl": login}

    def restart(self):
        self.server.kill()
        self.server.start()


class PostgresAccess(Access):
    refusal = "password authentication failed"

    def __init__(self, trial, server):
        super().__init__(trial, server, server.port)
        self.database = server.database()
        self.url = f"postgres://{self.user}:{PASSWORD}@127.0.0.1:{self.proxy.port}/{self.database}"
        self.sql(f"CREATE ROLE {self.user} SUPERUSER LOGIN PASSWORD '{PASSWORD}'")

    def sql(self, text, parameters=None):
        return self.server.sql(text, parameters, self.database)

    def set_password(self, password):
        self.sql(f"ALTER ROLE {self.user} PASSWORD '{password}'")


class MongoAccess(Access):
    refusal = "uthentication failed"
    restarts = 5  # only a kill within moments of a write finds it unjournalled

    def __init__(self, trial, server):
        super().__init__(trial, server, server.port)
        self.url = f"mongodb://{self.user}:{PASSWORD}@127.0.0.1:{self.proxy.port}/shop?directConnection=true"
        server.database.command("createUser", self.user, pwd=PASSWORD, roles=["readWrite"])

    def set_password(self, password):
        self.server.database.command("updateUser", self.user, pwd=password)


class ValkeyAccess(Access):
    refusal = "WRONGPASS"

    def __init__(self, trial, server):
        super().__init__(trial, server, server.port)
        self.database = server.database()
        self.url = f"redis://{self.user}:{PASSWORD}@127.0.0.1:{self.proxy.port}/{self.database}"
        self.set_password(PASSWORD)

    def set_password(self, password):
        rules = ["on", "resetpass", f">{password}", "allkeys", "allcommands"]
        self.server.client().execute_command("ACL", "SETUSER", self.user, *rules)

    def restart(self):
        self.server.restart()
        self.set_password(PASSWORD)  # it keeps no users


class SqsAccess(Access):
    def __init__(self, trial, server, *ending, **attributes):
        super().__init__(trial, server, server.port)
        self.queue = server.queue(*ending, **attributes)
        self.endpoint = self.queue.endpoint(endpoint=f"http://127.0.0.1:{self.proxy.port}")


class WebAccess(Access):
    refusal = "401"

    def __init__(self, trial, start_server):
        self.taken, self.password = [], PASSWORD
        server = start_server(self._answer)
        server.handle_error = lambda *_: None  # its connections are cut on purpose
        super().__init__(trial, server, server.server_port)

    def _answer(self, request):
        if request.headers["Authorization"] != f"Bearer {self.password}":
            return 401
        if len(request.body) == int(request.headers["Content-Length"]):
            self.taken += request.json()
        return 200

    def set_password(self, password):
        self.password = password


class ClusterAccess:
    """Stands in for `KafkaAccess` where there are several brokers, which weir reaches directly."""

    def __init__(self, nodes):
        self.nodes, self.server, self.replicas = nodes, nodes[0], len(nodes)

    def endpoint(self, topic):
        return {"url": f"kafka://{self.server.settings['bootstrap.servers']}/{topic}"}
