"""Makes objects of common AWS types in moto with plain API calls, as a person would in the console."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Any

import boto3  # type: ignore[import-not-found]

from .moto_server import Moto

REGION = "us-east-1"
PARAMETER_VALUE = "correct-horse-battery"


@dataclass(frozen=True)
class Made:
    address: str
    id: str


def policy(**statement: object) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}, indent=2)


TRUST = policy(Action="sts:AssumeRole", Principal={"Service": "lambda.amazonaws.com"})


class Account:
    def __init__(self, moto: Moto) -> None:
        self.url = moto.url
        self.made: list[Made] = []

    def client(self, service: str) -> Any:
        keys = {"aws_access_key_id": "dummy-access-key", "aws_secret_access_key": "dummy-secret-key"}
        return boto3.client(service, region_name=REGION, endpoint_url=self.url, **keys)

    def note(self, address: str, import_id: str) -> str:
        self.made.append(Made(address, import_id))
        return import_id

    def make_all(self) -> list[Made]:
        self.make_network()
        self.make_application(self.make_storage())
        return self.made

    def make_network(self) -> None:
        ec2, note = self.client("ec2"), self.note
        vpc = note("aws_vpc.main", ec2.create_vpc(CidrBlock="10.8.0.0/16")["Vpc"]["VpcId"])
        ec2.create_tags(Resources=[vpc], Tags=[{"Key": "Name", "Value": "shop"}])
        subnets = [
            ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.8.{number}.0/24", AvailabilityZone=REGION + zone)["Subnet"]["SubnetId"]
            for number, zone in enumerate("ab")
        ]
        public, _ = note("aws_subnet.public", subnets[0]), note("aws_subnet.private", subnets[1])
        ec2.modify_subnet_attribute(SubnetId=public, MapPublicIpOnLaunch={"Value": True})
        gateway = note("aws_internet_gateway.main", ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"])
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        table = note("aws_route_table.public", ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"])
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        ec2.associate_route_table(RouteTableId=table, SubnetId=public)
        note("aws_route_table_association.public", f"{public}/{table}")
        note("aws_eip.web", ec2.allocate_address(Domain="vpc")["AllocationId"])

        web, db = (
            note(f"aws_security_group.{name}", ec2.create_security_group(GroupName=name, Description=f"For {name}", VpcId=vpc)["GroupId"])
            for name in ("web", "db")
        )
        for group, port, source in (
            (web, 80, {"IpRanges": [{"CidrIp": "0.0.0.0/0"}]}),
            (web, 443, {"IpRanges": [{"CidrIp": "0.0.0.0/0", "Description": "TLS"}]}),
            (db, 5432, {"UserIdGroupPairs": [{"GroupId": web}]}),
        ):
            ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[{"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **source}])
        note("aws_ebs_volume.data", ec2.create_volume(AvailabilityZone=REGION + "a", Size=20, VolumeType="gp2")["VolumeId"])
        data = {"InstanceType": "t3.small", "SecurityGroupIds": [web], "MetadataOptions": {"HttpTokens": "required"}}
        note("aws_launch_template.web", ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)["LaunchTemplate"]["LaunchTemplateId"])
        targets = self.client("elbv2").create_target_group(Name="web", Protocol="HTTP", Port=80, VpcId=vpc)
        note("aws_lb_target_group.web", targets["TargetGroups"][0]["TargetGroupArn"])

        route53 = self.client("route53")
        zone = route53.create_hosted_zone(Name="shop.example", CallerReference="shop")["HostedZone"]["Id"].split("/")[-1]
        record = {"Name": "www.shop.example", "Type": "A", "TTL": 300, "ResourceRecords": [{"Value": "192.0.2.1"}]}
        route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": [{"Action": "CREATE", "ResourceRecordSet": record}]})
        note("aws_route53_zone.shop", zone)
        note("aws_route53_record.www", f"{zone}_www.shop.example_A")

    def make_storage(self) -> str:
        """Gives the queue's ARN."""
        s3, sqs, sns, note = self.client("s3"), self.client("sqs"), self.client("sns"), self.note
        bucket = note("aws_s3_bucket.assets", "shop-assets")
        s3.create_bucket(Bucket=bucket)
        s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
        s3.put_bucket_policy(Bucket=bucket, Policy=policy(Action="s3:GetObject", Principal="*", Resource=f"arn:aws:s3:::{bucket}/*"))
        note("aws_s3_bucket_versioning.assets", bucket)
        note("aws_s3_bucket_policy.assets", bucket)

        sqs.create_queue(QueueName="orders", Attributes={"VisibilityTimeout": "90"}, tags={"team": "shop"})
        note("aws_sqs_queue.orders", f"https://sqs.{REGION}.amazonaws.com/123456789012/orders")
        queue = f"arn:aws:sqs:{REGION}:123456789012:orders"
        topic = note("aws_sns_topic.events", sns.create_topic(Name="events")["TopicArn"])
        note("aws_sns_topic_subscription.orders", sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue)["SubscriptionArn"])

        self.client("dynamodb").create_table(
            TableName=note("aws_dynamodb_table.carts", "carts"),
            BillingMode="PAY_PER_REQUEST",
            KeySchema=[{"AttributeName": "user", "KeyType": "HASH"}, {"AttributeName": "added", "KeyType": "RANGE"}],
            AttributeDefinitions=[{"AttributeName": "user", "AttributeType": "S"}, {"AttributeName": "added", "AttributeType": "N"}],
        )
        kms = self.client("kms")
        key = note("aws_kms_key.main", kms.create_key(Description="For the shop")["KeyMetadata"]["KeyId"])
        kms.create_alias(AliasName=note("aws_kms_alias.main", "alias/shop"), TargetKeyId=key)
        note("aws_secretsmanager_secret.api", self.client("secretsmanager").create_secret(Name="shop/api")["ARN"])
        self.client("ssm").put_parameter(Name=note("aws_ssm_parameter.password", "/shop/password"), Type="SecureString", Value=PARAMETER_VALUE)
        self.client("ecr").create_repository(repositoryName=note("aws_ecr_repository.web", "web"))
        return queue

    def make_application(self, queue: str) -> None:
        iam, note = self.client("iam"), self.note
        role = note("aws_iam_role.worker", "worker")
        role_arn = iam.create_role(RoleName=role, AssumeRolePolicyDocument=TRUST)["Role"]["Arn"]
        iam.put_role_policy(RoleName=role, PolicyName="orders", PolicyDocument=policy(Action=["sqs:ReceiveMessage"], Resource=queue))
        note("aws_iam_role_policy.orders", f"{role}:orders")
        reading = policy(Action="s3:GetObject", Resource="arn:aws:s3:::shop-assets/*")
        managed = note("aws_iam_policy.assets", iam.create_policy(PolicyName="assets", PolicyDocument=reading)["Policy"]["Arn"])
        iam.attach_role_policy(RoleName=role, PolicyArn=managed)
        note("aws_iam_role_policy_attachment.assets", f"{role}/{managed}")
        iam.create_user(UserName=note("aws_iam_user.deploy", "deploy"))

        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.writestr("index.py", "def handler(event, context): pass\n")
        self.client("lambda").create_function(
            FunctionName=note("aws_lambda_function.worker", "worker"),
            Runtime="python3.12",
            Handler="index.handler",
            Role=role_arn,
            Timeout=30,
            Code={"ZipFile": code.getvalue()},
            Environment={"Variables": {"QUEUE": queue, "MODE": "live"}},
        )
        self.client("ecs").create_cluster(clusterName=note("aws_ecs_cluster.main", "shop"))
        logs = self.client("logs")
        logs.create_log_group(logGroupName=note("aws_cloudwatch_log_group.worker", "/aws/lambda/worker"))
        logs.put_retention_policy(logGroupName="/aws/lambda/worker", retentionInDays=14)
        self.client("events").put_rule(Name=note("aws_cloudwatch_event_rule.nightly", "nightly"), ScheduleExpression="rate(1 day)")

    def make_pages(self) -> None:
        """More roles and log groups than one page of each service holds."""
        iam, logs = self.client("iam"), self.client("logs")
        for number in range(210):
            iam.create_role(RoleName=f"team-{number:03}", AssumeRolePolicyDocument=TRUST)
            logs.create_log_group(logGroupName=f"/team/{number:03}")
